// Callbacks that arrive through libc frames. Sorting two elements takes exactly
// one comparison, and a failed lfind compares every element.
// calls: compare 6000
// calls: main;sort_pairs;compare 1000
// calls: main;search_all;compare 5000
// calls: main;sort_pairs;compare;key 2000
// calls: main;search_all;compare;key 10000
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "hazard.h"

KEEP int key(const void *p)
{
	return *(const int *)p % 100000;
}
KEEP int compare(const void *a, const void *b)
{
	return key(a) - key(b);
}

KEEP long sort_pairs(void)
{
	long sum = 0;
	for (int i = 0; i < 1000; i++) {
		int pair[2] = {i, 999 - i};
		qsort(pair, 2, sizeof *pair, compare);
		sum += pair[0];
	}
	return sum;
}
KEEP int search_all(void)
{
	int haystack[50] = {0}, misses = 0;
	size_t n = 50;
	for (int i = 1; i <= 100; i++)
		misses += !lfind(&i, haystack, &n, sizeof i, compare);
	return misses;
}

int main(void)
{
	printf("%ld\n", sort_pairs());
	printf("%d\n", search_all());
	return 0;
}
