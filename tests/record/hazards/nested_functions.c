// GNU C's nested functions take their parent's frame in a register, and are called through code on
// the stack. The Microsoft convention expects more registers to be kept.
// build: gcc -O2 -g {src} -o {out} -Wl,-z,execstack
// calls: main;parent;apply;nested.0 1000
// calls: main;microsoft 100
#include "hazard.h"

KEEP void apply(void (*function)(long))
{
	REPEAT(10)
		function(i);
	NO_TAIL;
}

KEEP long parent(long step)
{
	long sum = 0;
#ifndef __clang__
	KEEP void nested(long x)
	{
		sum += x * step;
	}
	apply(nested);
#endif
	return sum;
}

KEEP __attribute__((ms_abi)) double microsoft(long a, double b, long c, double d, long e)
{
	return a + b + c + d + e;
}

int main(void)
{
	REPEAT(100)
		CHECK(parent(i) == 45 * i && microsoft(i, 1, 2, 3, 4) == i + 10);
	return 0;
}
