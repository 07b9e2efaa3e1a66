// A grandchild in a session of its own goes on after the program that was started has ended.
// It is let go unharmed, and the profile says so.
// status: 3
// calls: main;leaf 10
// note: outlived
#include "tasks.h"

DEFINE_LEAF

KEEP void orphan(int parent_alive)
{
	char byte;
	CHECK(read(parent_alive, &byte, 1) == 0);
	burn_for(50);
	LEAVES(1000);
	puts("the orphan finished");
}

int main(void)
{
	int ends[2];
	CHECK(pipe(ends) == 0);
	LEAVES(10);
	if (fork())
		return 3;
	close(ends[1]);
	setsid();
	if (fork() == 0)
		orphan(ends[0]);
	return 0;
}
