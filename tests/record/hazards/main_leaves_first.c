// The main thread ends first. Another goes on, starts a third, forks, and ends the process.
// status: 5
// calls: main;leaf 10
// calls: survivor;leaf 200
// calls: latecomer;leaf 3000
// calls: in_child;leaf 40
// share: survivor 70 100
#include "tasks.h"

static pthread_t first;

DEFINE_LEAF

KEEP void *latecomer(void *unused)
{
	LEAVES(3000);
	return unused;
}
KEEP void in_child(void)
{
	LEAVES(40);
}

KEEP void *survivor(void *unused)
{
	pthread_join(first, NULL);
	LEAVES(200);
	burn_for(200);
	run_threads(1, latecomer);
	run_child(in_child);
	exit(5);
}

int main(void)
{
	first = pthread_self();
	LEAVES(10);
	start_thread(survivor);
	pthread_exit(NULL);
}
