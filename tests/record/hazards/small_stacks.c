// Threads with the smallest stack make calls, and are sampled, with 256 bytes of it left.
// build: gcc -O2 -g {src} -o {out} -Wl,-z,now
// calls: worker;at_the_edge;spin 4
// calls: worker;at_the_edge;spin;leaf 4000
#define _GNU_SOURCE
#include <limits.h>

#include "tasks.h"

DEFINE_LEAF

KEEP void spin(void)
{
	LEAVES(1000);
	REPEAT(50000000)
		OPAQUE(i);
}

KEEP void at_the_edge(char *lowest)
{
	char *room = __builtin_alloca((char *)__builtin_frame_address(0) - lowest - 256);
	OPAQUE(room);
	spin();
	NO_TAIL;
}

KEEP void *worker(void *unused)
{
	pthread_attr_t own;
	void *lowest;
	size_t size;
	pthread_getattr_np(pthread_self(), &own);
	pthread_attr_getstack(&own, &lowest, &size);
	at_the_edge(lowest);
	return unused;
}

int main(void)
{
	pthread_attr_t smallest;
	pthread_attr_init(&smallest);
	CHECK(pthread_attr_setstacksize(&smallest, PTHREAD_STACK_MIN) == 0);
	CHECK(pthread_setattr_default_np(&smallest) == 0);
	run_threads(4, worker);
	return 0;
}
