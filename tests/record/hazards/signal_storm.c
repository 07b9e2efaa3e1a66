// A 10 kHz timer whose handler calls the same function as the code it
// interrupts. Only the first 1,000 ticks do work, so the counts are fixed.
// calls: main;foreground;leaf 300000
// calls: on_tick;tick_work 1000
// calls: on_tick;tick_work;leaf 3000
// calls: leaf 303000
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

#include "hazard.h"

static volatile sig_atomic_t ticks;
static volatile long tick_sum;

KEEP long leaf(long x)
{
	return x * 7 + 1000;
}
KEEP void tick_work(void)
{
	for (int i = 0; i < 3; i++)
		tick_sum += leaf(i);
}
KEEP void on_tick(int sig)
{
	(void)sig;
	if (ticks < 1000) {
		tick_work();
		ticks++;
	}
}
KEEP long foreground(void)
{
	long sum = 0;
	for (long i = 0; i < 300000; i++)
		sum += leaf(i);
	return sum;
}

int main(void)
{
	struct itimerval fast = {{0, 100}, {0, 100}}, off = {{0, 0}, {0, 0}};
	sigset_t alarm_only, none;
	sigemptyset(&none);
	sigemptyset(&alarm_only);
	sigaddset(&alarm_only, SIGALRM);
	signal(SIGALRM, on_tick);
	setitimer(ITIMER_REAL, &fast, NULL);
	long sum = foreground();
	sigprocmask(SIG_BLOCK, &alarm_only, NULL);
	while (ticks < 1000)
		sigsuspend(&none);
	setitimer(ITIMER_REAL, &off, NULL);
	printf("%ld %ld\n", sum, tick_sum);
	return 0;
}
