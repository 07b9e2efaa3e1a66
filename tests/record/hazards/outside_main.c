// Calls before and after main: constructors, an atexit handler and destructors.
// calls: early_constructor;leaf 1
// calls: constructor;leaf 20
// calls: main;leaf 300
// calls: at_exit;leaf 4000
// calls: destructor;leaf 50000
// calls: leaf 54321
#include <stdio.h>
#include <stdlib.h>

#include "hazard.h"
#define PHASE(n)                    \
	for (int i = 0; i < n; i++) \
		leaf();             \
	printf("%s %ld\n", __func__, count)

static volatile long count;

KEEP void leaf(void)
{
	count++;
}
KEEP __attribute__((constructor(101))) void early_constructor(void)
{
	PHASE(1);
}
KEEP __attribute__((constructor)) void constructor(void)
{
	PHASE(20);
}
KEEP void at_exit(void)
{
	PHASE(4000);
}
KEEP __attribute__((destructor)) void destructor(void)
{
	PHASE(50000);
}

int main(void)
{
	atexit(at_exit);
	PHASE(300);
	return 0;
}
