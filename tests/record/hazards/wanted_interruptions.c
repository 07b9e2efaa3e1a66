// A signal that has a handler must still interrupt a wait, whatever else stops the thread.
#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "hazard.h"
#include "storm.h"

static volatile long ticks;

KEEP void on_tick(int number, siginfo_t *info, void *context)
{
	ticks++;
}

int main(void)
{
	struct epoll_event event;
	int poller = epoll_create1(0), ends[2];
	CHECK(pipe(ends) == 0);
	start_storm(on_tick);
	REPEAT(50) {
		burn_for(1);
		CHECK(epoll_wait(poller, &event, 1, -1) < 0 && errno == EINTR);
		CHECK(read(ends[0], &event, 1) < 0 && errno == EINTR);
		CHECK(sleep(1000) > 0);
	}
	end_storm();
	DECLARE_CALLS("on_tick", ticks);
	return 0;
}
