// The program has its own malloc, which libc and the loader call too, and which grows the data
// segment far. Nothing may call it behind the program's back, or stand in the segment's way.
// each pie: -fno-builtin
// each no-pie: -fno-builtin -fno-pie -no-pie
// calls: main;duplicate;malloc 1000
#include <string.h>

#include "tasks.h"

static long allocations;

KEEP void *malloc(size_t size)
{
	allocations++;
	size_t *block = sbrk((size + 31) & ~15UL);
	if (block == (void *)-1)
		return NULL;
	*block = size;
	return block + 2;
}

KEEP void free(void *block)
{
	NO_TAIL;
}
KEEP void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

KEEP void *realloc(void *old, size_t size)
{
	size_t had = old ? ((size_t *)old)[-2] : 0;
	return memcpy(malloc(size), old, had < size ? had : size);
}

KEEP void *duplicate(void *unused)
{
	REPEAT(1000)
		CHECK(strdup("text"));
	return unused;
}

int main(void)
{
	duplicate(NULL);
	run_threads(1, duplicate);
	REPEAT(40)
		CHECK(malloc(64 << 20));
	printf("%ld\n", allocations);
	DECLARE_CALLS("malloc", allocations);
	return 0;
}
