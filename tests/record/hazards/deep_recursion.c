// A million frames on a thread's stack, twice, with time spent at the bottom.
// calls: diver;descend 2
// calls: descend;descend 1999998
// calls: descend;bottom 2
// calls: diver;leaf 2
// share: diver 80 100
#include "tasks.h"

DEFINE_LEAF

KEEP void bottom(void)
{
	burn_for(40);
}
KEEP void descend(long n)
{
	if (n > 1)
		descend(n - 1);
	else
		bottom();
	NO_TAIL;
}
KEEP void *diver(void *unused)
{
	REPEAT(2) {
		descend(1000000);
		leaf();
	}
	return unused;
}

int main(void)
{
	pthread_attr_t large;
	pthread_t thread;
	pthread_attr_init(&large);
	pthread_attr_setstacksize(&large, 64 << 20);
	CHECK(pthread_create(&thread, &large, diver, NULL) == 0);
	return pthread_join(thread, NULL);
}
