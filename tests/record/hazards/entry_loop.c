// Loops whose back-edge lands on the first byte of the function, or within its
// first five bytes. An iteration is not a call.
// build: gcc -O2 -falign-loops=1 -g {src} -o {out}
// calls: main;loop_at_byte_0 100
// calls: main;loop_at_byte_2 200
// calls: main;list_end 300
// calls: loop_at_byte_0 100
// calls: loop_at_byte_2 200
// calls: list_end 300
#include <stdio.h>

#include "hazard.h"

struct node {
	struct node *next;
	long value;
};

KEEP void loop_at_byte_0(volatile long *total, int n)
{
	do
		*total += 3;
	while (--n);
}
KEEP unsigned loop_at_byte_2(unsigned n)
{
	unsigned hash = 0;
	do {
		__asm__("" : "+r"(hash));
		hash = hash * 33 + n;
	} while (--n);
	return hash;
}
KEEP long list_end(const struct node *p)
{
	while (p->next)
		p = p->next;
	return p->value;
}

int main(void)
{
	static struct node list[20];
	for (int i = 0; i < 20; i++)
		list[i] = (struct node){i < 19 ? &list[i + 1] : NULL, i};
	volatile long total = 0;
	for (int i = 0; i < 100; i++)
		loop_at_byte_0(&total, 50);
	for (int i = 0; i < 200; i++)
		total += loop_at_byte_2(50);
	for (int i = 0; i < 300; i++)
		total += list_end(list);
	printf("%ld\n", total);
	return 0;
}
