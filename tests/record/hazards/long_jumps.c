// longjmp leaves many frames at once. The calls that follow are made from where it lands, even those
// that reach deeper into the stack than the frames that were left.
// calls: main;attempt;dive 300
// calls: dive;dive 1200
// calls: dive;jump 300
// calls: main;attempt;leaf 300
// calls: main;attempt;large_frame;leaf 300
// calls: dive;leaf 0
#include <setjmp.h>

#include "hazard.h"

static jmp_buf landing;

DEFINE_LEAF

KEEP void jump(void)
{
	longjmp(landing, 1);
}
KEEP void dive(long depth)
{
	if (depth > 1)
		dive(depth - 1);
	else
		jump();
	NO_TAIL;
}
KEEP void large_frame(void)
{
	volatile char room[4096];
	room[0] = 0;
	leaf();
	room[1] = room[0];
}

KEEP void attempt(long depth)
{
	if (!setjmp(landing))
		dive(depth);
	char *room = __builtin_alloca(depth * 100);
	OPAQUE(room);
	leaf();
	large_frame();
	NO_TAIL;
}

int main(void)
{
	REPEAT(300)
		attempt(4 + i % 3);
	return 0;
}
