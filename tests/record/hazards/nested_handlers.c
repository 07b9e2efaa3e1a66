// A handler is interrupted by another, and queued signals keep their order and their values.
// context: outer_handler 100
// context: outer_handler;leaf 200
// context: inner_handler;leaf 100
// context: on_queued 200
// context: main;provoke;leaf 100
#include <signal.h>
#include <unistd.h>

#include "hazard.h"

static volatile int next_value, misplaced;

DEFINE_LEAF

KEEP void inner_handler(int number)
{
	leaf();
}
KEEP void outer_handler(int number)
{
	leaf();
	raise(SIGUSR2);
	LEAVES(1);
}
KEEP void provoke(void)
{
	raise(SIGUSR1);
	LEAVES(1);
}

KEEP void on_queued(int number, siginfo_t *info, void *context)
{
	misplaced += info->si_value.sival_int != next_value++ || info->si_code != SI_QUEUE ||
		     info->si_pid != getpid();
}

int main(void)
{
	signal(SIGUSR1, outer_handler);
	signal(SIGUSR2, inner_handler);
	REPEAT(100)
		provoke();

	sigset_t all;
	sigfillset(&all);
	sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = on_queued, .sa_flags = SA_SIGINFO},
		  NULL);
	sigprocmask(SIG_BLOCK, &all, NULL);
	REPEAT(200)
		sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = i});
	sigprocmask(SIG_UNBLOCK, &all, NULL);
	printf("%d received, %d misplaced\n", next_value, misplaced);
	return 0;
}
