// Time under mutual recursion. `inner` is first reached through `outer` and then calls it again, so
// a tree that folds recursion loses sight of it, although it is on the stack for most of the run.
// share: outer 90 100
// share: inner 65 85
// share: spin 90 100
#include "hazard.h"

void outer(int depth);

KEEP void spin(long milliseconds)
{
	burn_for(milliseconds);
}
KEEP void inner(int depth)
{
	outer(depth - 1);
	NO_TAIL;
}

KEEP void outer(int depth)
{
	if (depth == 20)
		spin(125);
	if (depth)
		inner(depth);
	else
		spin(375);
	NO_TAIL;
}

int main(void)
{
	outer(20);
	return 0;
}
