// 1,200 threads are alive at once: more than a process may have descriptors by default.
// run: sh -c 'ulimit -n 1024; exec {out}'
// calls: worker;leaf 12000
#define _GNU_SOURCE
#include "tasks.h"

static pthread_barrier_t all_alive;

DEFINE_LEAF

KEEP void *worker(void *unused)
{
	LEAVES(5);
	pthread_barrier_wait(&all_alive);
	LEAVES(5);
	return unused;
}

int main(void)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 16);
	pthread_setattr_default_np(&small);
	pthread_barrier_init(&all_alive, NULL, 1200);
	run_threads(1200, worker);
	return 0;
}
