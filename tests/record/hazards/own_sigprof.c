// The program uses SIGPROF and ITIMER_PROF itself for 0.2 s, then stops the timer
// and works for 0.8 s. It must get no stray ticks, and both phases must be timed.
// calls: on_prof;count_tick 10
// calls: main;timer_on 1
// calls: main;timer_off 1
// share: timer_off 70 90
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

#include "hazard.h"

static volatile sig_atomic_t counted, received;
static volatile long sink;

KEEP void count_tick(void)
{
	counted++;
}
KEEP void on_prof(int sig)
{
	(void)sig;
	if (counted < 10)
		count_tick();
	received++;
}

KEEP void timer_on(void)
{
	signal(SIGPROF, on_prof);
	setitimer(ITIMER_PROF, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
	while (counted < 10)
		sink++;
	setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}
KEEP int timer_off(void)
{
	int before = received;
	for (clock_t end = clock() + CLOCKS_PER_SEC * 8 / 10; clock() < end;)
		for (int i = 0; i < 200000; i++)
			sink++;
	return received - before;
}

int main(void)
{
	timer_on();
	int stray = timer_off();
	printf("%d ticks, %d stray\n", counted, stray);
	return 0;
}
