// Per round: ping is entered 6 times, pong 5, and burn 12.
#include <stdlib.h>

#define KEEP __attribute__((noinline))

static volatile unsigned long sink;
void pong(int depth);

static inline __attribute__((always_inline)) void spin(void)
{
	for (int i = 0; i < 20000; i++)
		sink = sink * 3 + 1;
}

KEEP static void burn(void)
{
	spin();
}

KEEP static void ping(int depth)
{
	if (depth)
		pong(depth);
	burn();
}

KEEP void pong(int depth)
{
	ping(depth - 1);
	burn();
}

int main(int argc, char **argv)
{
	for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--) {
		ping(5);
		burn();
	}
	return 0;
}
