// Sorts with qsort, so that nearly every call comes through the C library's frames.
// The argument is the number of rounds.
#include <stdio.h>
#include <stdlib.h>

enum {
	COUNT = 1000000
};

static int values[COUNT];

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(int argc, char **argv)
{
	unsigned long state = 1;
	for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 1; round > 0; round--) {
		for (int i = 0; i < COUNT; i++) {
			state = state * 48271 % 2147483647;
			values[i] = (int)(state % COUNT);
		}
		qsort(values, COUNT, sizeof(*values), compare);
	}
	printf("%d\n", values[COUNT / 2]);
	return 0;
}
