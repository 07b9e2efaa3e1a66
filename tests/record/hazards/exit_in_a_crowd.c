// Processes end while their other threads are starting threads, forking and calling.
// calls: main;doomed 30
// calls: main;doomed;leaf 3000
#include "tasks.h"

DEFINE_LEAF

KEEP void small(void)
{
	NO_TAIL;
}
KEEP void *brief(void *unused)
{
	small();
	return unused;
}
KEEP void *breeder(void *unused)
{
	for (;;)
		run_threads(2, brief);
}
KEEP void *caller(void *unused)
{
	for (;;)
		small();
}

KEEP void *forker(void *unused)
{
	for (;;) {
		if (fork() == 0)
			_exit(0);
		wait(NULL);
	}
}

KEEP void doomed(void)
{
	start_thread(breeder);
	start_thread(caller);
	start_thread(forker);
	LEAVES(100);
	usleep(getpid() % 16 * 200);
	_exit(0);
}

int main(void)
{
	REPEAT(30)
		run_child(doomed);
	return 0;
}
