// Threads fork while others call. Parent and child then call the same function in the same context
// at once, and the child returns through frames that it never entered.
// calls: worker;split 40
// calls: worker;split;leaf 800000
// calls: worker;after_return;leaf 40
// calls: grandchild;leaf 40
// calls: worker 4
#include "tasks.h"

DEFINE_LEAF

KEEP pid_t split(void)
{
	pid_t child = fork();
	LEAVES(10000);
	return child;
}
KEEP void grandchild(void)
{
	LEAVES(1);
	_exit(0);
}
KEEP void after_return(void)
{
	leaf();
	run_child(grandchild);
	_exit(0);
}

KEEP void *worker(void *unused)
{
	REPEAT(10) {
		pid_t child = split();
		if (child == 0)
			after_return();
		await_success(child);
	}
	return unused;
}

int main(void)
{
	run_threads(4, worker);
	return 0;
}
