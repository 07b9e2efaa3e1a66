// One callee with a cheap and an expensive caller. Sharing its time out by call
// count gives heavy_caller 10%; the truth is 90%. An argument shortens the run.
// calls: main;cheap_caller;work 900
// calls: main;heavy_caller;work 100
// calls: main;cheap_caller;work;step 900
// calls: main;heavy_caller;work;step 8100
// calls: step 9000
// share: heavy_caller 80 95
// share: cheap_caller 5 20
#include <stdio.h>
#include <stdlib.h>

#include "hazard.h"

static long rounds = 100000, steps;
static volatile unsigned long sink;

KEEP void step(void)
{
	unsigned long x = sink;
	for (long i = 0; i < rounds; i++)
		x = x * 6364136223846793005UL + 1;
	sink = x;
}
KEEP void work(int n)
{
	for (int i = 0; i < n; i++) {
		step();
		steps++;
	}
}
KEEP void cheap_caller(void)
{
	for (int i = 0; i < 900; i++)
		work(1);
}
KEEP void heavy_caller(void)
{
	for (int i = 0; i < 100; i++)
		work(81);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		rounds = atol(argv[1]);
	cheap_caller();
	heavy_caller();
	printf("%ld\n", steps);
	return 0;
}
