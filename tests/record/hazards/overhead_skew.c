// Two million trivial calls beside one long call. Per-call profiling cost must
// not be reported as the program's own time. An argument shortens the long call.
// calls: main;many_small;trivial 2000000
// calls: main;one_large 1
// share: many_small 0 5
// share: one_large 95 100
#include <stdio.h>
#include <stdlib.h>

#include "hazard.h"

static volatile unsigned long sink;

KEEP long trivial(long x)
{
	return x * 3 + (x >> 4);
}
KEEP long many_small(void)
{
	long sum = 0;
	for (long i = 0; i < 2000000; i++)
		sum += trivial(i);
	return sum;
}
KEEP void one_large(long rounds)
{
	unsigned long x = sink;
	for (long i = 0; i < rounds; i++)
		x = x * 6364136223846793005UL + 1;
	sink = x;
}

int main(int argc, char **argv)
{
	printf("%ld\n", many_small());
	one_large(argc > 1 ? atol(argv[1]) : 800000000);
	return 0;
}
