// Compiler-made symbols, as gcc 12 names them. The .constprop, .isra and .part
// clones are functions; checked.cold is only a piece of checked, not a call.
// calls: main;drive;scale.constprop.0 1000
// calls: main;drive;total.isra.0 1000
// calls: main;drive;guarded.part.0 200
// calls: main;drive;checked 1000
// calls: main;drive;checked;complain 10
// calls: checked 1000
#include <stdio.h>

#include "hazard.h"
#define NOINLINE __attribute__((noinline))
#define TIMES8(x) x x x x x x x x

struct pair {
	long a, b, unused[6];
};
static volatile long sink;

NOINLINE static long scale(long x, long by)
{
	sink++;
	return x * by + x / by;
}
NOINLINE static long total(const struct pair *p)
{
	return p->a * 1000 + p->b;
}

void guarded(long x)
{
	if (__builtin_expect(x % 10 != 0, 1))
		return;
	TIMES8(sink += 3; sink ^= 5; sink *= 7; sink >>= 2;)
}

KEEP __attribute__((cold)) void complain(long x)
{
	sink += x;
}
KEEP long checked(long x)
{
	if (x % 100 == 99) {
		complain(x);
		x = sink & 0xff;
	}
	return x * 3 + sink % 2;
}

KEEP long drive(void)
{
	long sum = 0;
	for (long i = 0; i < 1000; i++) {
		struct pair p = {i, sum & 7, {0}};
		sum += scale(i, 7);
		sum += total(&p);
		guarded(i);
		sum += checked(i);
		guarded(i + 5);
	}
	return sum;
}

int main(void)
{
	printf("%ld\n", drive());
	return 0;
}
