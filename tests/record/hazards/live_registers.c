// At -O2 gcc keeps values in caller-saved registers across a call when it can
// see that the callee leaves them alone (-fipa-ra). They must all survive.
// calls: main;integers;bump 1000
// calls: main;doubles;bump 1000
#include <stdio.h>

#include "hazard.h"
#define EACH(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11)

// Not noipa: the caller must see which registers this uses.
__attribute__((noinline, noclone)) static void bump(volatile long *p)
{
	*p += 1000;
}

#define LOAD_LONG(i) long v##i = in[i];
#define LOAD_DOUBLE(i) double v##i = in[i];
#define MIX(i) sum = sum * 3 + v##i;

KEEP long integers(volatile long *in)
{
	EACH(LOAD_LONG)
	bump(in);
	long sum = 0;
	EACH(MIX)
	return sum;
}
KEEP double doubles(volatile long *in)
{
	EACH(LOAD_DOUBLE)
	bump(in);
	double sum = 0;
	EACH(MIX)
	return sum;
}

int main(void)
{
	long in[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, a = 0;
	double b = 0;
	for (int i = 0; i < 1000; i++) {
		a += integers(in);
		b += doubles(in);
	}
	printf("%ld %.0f\n", a, b);
	return 0;
}
