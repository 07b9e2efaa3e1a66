// A fast timer, for the test programs.
#pragma once

#include <signal.h>
#include <sys/time.h>

HELPER void start_storm(void (*handler)(int, siginfo_t *, void *))
{
	sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO},
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
}

// No handler runs after this. It is safe in a handler.
HELPER void end_storm(void)
{
	signal(SIGALRM, SIG_IGN);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}
