// Functions of 1 to 4 bytes, each followed by alignment padding.
// calls: main;drive;empty 1000
// calls: main;drive;identity 2000
// calls: main;drive;zero 3000
// calls: main;drive;load 4000
// calls: main;drive;add 5000
// calls: never_called 0
// calls: empty 1000
// calls: identity 2000
// calls: zero 3000
// calls: load 4000
// calls: add 5000
#include <stdio.h>

#include "hazard.h"

KEEP void empty(void)
{
}
KEEP int identity(int x)
{
	return x;
}
KEEP void never_called(void)
{
}
KEEP int zero(void)
{
	return 0;
}
KEEP int load(const int *p)
{
	return *p;
}
KEEP int add(int a, int b)
{
	return a + b;
}

KEEP int drive(void)
{
	int (*volatile by_pointer)(int) = identity;
	int sum = 0;
	for (int i = 0; i < 1000; i++)
		empty();
	for (int i = 0; i < 1000; i++)
		sum += identity(i) + by_pointer(i);
	for (int i = 0; i < 3000; i++)
		sum += zero();
	for (int i = 0; i < 4000; i++)
		sum += load(&i);
	for (int i = 0; i < 5000; i++)
		sum = add(sum, i);
	return sum;
}

int main(void)
{
	printf("%d\n", drive());
	return 0;
}
