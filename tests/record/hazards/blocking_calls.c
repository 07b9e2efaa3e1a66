// nanosleep, poll and read block while another thread burns CPU. The program has
// no signal handlers, so none of them may fail with EINTR.
// calls: main;do_sleep 10
// calls: main;do_poll 10
// calls: main;do_read 10
// calls: feeder;burn 10
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "hazard.h"

static int channel[2];
static volatile long sink;

KEEP void burn(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 25; clock() < end;)
		for (int i = 0; i < 20000; i++)
			sink++;
}
KEEP void *feeder(void *arg)
{
	for (int i = 0; i < 10; i++) {
		burn();
		if (write(channel[1], "x", 1) != 1)
			break;
	}
	return arg;
}
KEEP int do_sleep(void)
{
	return nanosleep(&(struct timespec){0, 12000000}, NULL) != 0;
}
KEEP int do_poll(void)
{
	return poll(NULL, 0, 12) != 0;
}
KEEP int do_read(void)
{
	char c;
	return read(channel[0], &c, 1) != 1;
}

int main(void)
{
	pthread_t t;
	int sleeps = 0, polls = 0, reads = 0;
	if (pipe(channel) || pthread_create(&t, NULL, feeder, NULL))
		return 1;
	for (int i = 0; i < 10; i++) {
		sleeps += do_sleep();
		polls += do_poll();
		reads += do_read();
	}
	pthread_join(t, NULL);
	printf("failed: %d nanosleep, %d poll, %d read\n", sleeps, polls, reads);
	return 0;
}
