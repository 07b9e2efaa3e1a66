// Time in libc, libm and the vDSO, which have no frame pointers, reaches the caller.
// build: gcc -O2 -g -fno-builtin {src} -o {out} -lm
// share: formats 20 47
// share: computes 20 47
// share: asks_time 20 47
// share: main 95 100
#include <math.h>

#include "hazard.h"

#define FOR_A_WHILE                                                                \
	for (long end = thread_milliseconds() + 200; thread_milliseconds() < end;) \
		REPEAT(5000)

KEEP void formats(void)
{
	char text[64];
	FOR_A_WHILE
		snprintf(text, sizeof(text), "%g", i / 7.0);
}
KEEP void computes(void)
{
	FOR_A_WHILE
		tgamma(sin(i) + 2);
}
KEEP void asks_time(void)
{
	struct timespec now;
	FOR_A_WHILE
		clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(void)
{
	formats();
	computes();
	asks_time();
	return 0;
}
