// These waits fail with EINTR after any stop, where others restart. Signals that the program ignores
// keep coming, and under ptrace each is a stop. Every wait must still run to its time-out and end.
// options: --rate 1000
// calls: main;wait_in_every_way 25
#define _GNU_SOURCE
#include <errno.h>
#include <linux/aio_abi.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "tasks.h"

static pthread_t waiter;
static volatile int finished;
static int poller, ends[2];
static aio_context_t queue;

KEEP void *pester(void *unused)
{
	while (!finished) {
		pthread_kill(waiter, SIGWINCH);
		usleep(250);
		// To the thread, and not the process: see the limits in docs/recording.md.
		pthread_kill(waiter, SIGCHLD);
		usleep(250);
	}
	return unused;
}

static long microseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

KEEP void wait_in_every_way(void)
{
	struct timespec briefly = {0, 4000000};
	struct epoll_event event;
	struct io_event completion;
	sigset_t none, never;
	sigemptyset(&none);
	sigemptyset(&never);
	sigaddset(&never, SIGUSR1);

	burn_for(1);
	long start = microseconds();
	CHECK(epoll_wait(poller, &event, 1, 4) == 0);
	CHECK(microseconds() - start >= 4000);
	CHECK(epoll_pwait(poller, &event, 1, 4, &none) == 0);
	CHECK(sigtimedwait(&never, NULL, &briefly) < 0 && errno == EAGAIN);
	CHECK(recv(ends[0], &event, 1, 0) < 0 && errno == EAGAIN);
	CHECK(read(ends[0], &event, 1) < 0 && errno == EAGAIN);
	CHECK(!queue || syscall(SYS_io_getevents, queue, 1, 1, &completion, &briefly) == 0);
}

int main(void)
{
	poller = epoll_create1(0);
	syscall(SYS_io_setup, 1, &queue);
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 4000},
		   sizeof(struct timeval));
	waiter = pthread_self();
	pthread_t other = start_thread(pester);
	REPEAT(25)
		wait_in_every_way();
	finished = 1;
	return pthread_join(other, NULL);
}
