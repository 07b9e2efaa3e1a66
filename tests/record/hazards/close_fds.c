// Like a daemon, closes every descriptor above 2, clears its environment and
// reuses the descriptor numbers. Nothing else may write to or close its files.
// calls: main;before;leaf 1000
// calls: main;after;leaf 100000
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hazard.h"

static volatile long sum;

KEEP void leaf(int x)
{
	sum += x;
}
KEEP void before(void)
{
	for (int i = 0; i < 1000; i++)
		leaf(i);
}
KEEP void after(void)
{
	for (int i = 0; i < 100000; i++)
		leaf(i);
}

int main(void)
{
	int files[16], disturbed = 0;
	before();
	closefrom(3);
	clearenv();
	for (int i = 0; i < 16; i++)
		files[i] = memfd_create("scratch", 0);
	after();
	for (int i = 0; i < 16; i++)
		disturbed += lseek(files[i], 0, SEEK_END) != 0;
	printf("%ld, descriptors %d to %d, %d disturbed\n", sum, files[0], files[15], disturbed);
	return 0;
}
