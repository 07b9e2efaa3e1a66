// Functions entered by a jump: direct, conditional (jcc straight to another
// function), through a pointer, into libc, and 100,000 in a row on one frame.
// build: clang -Os -gdwarf-4 {src} -o {out}
// calls: direct 1000
// calls: conditional 1000
// calls: through_pointer 1000
// calls: into_libc 1000
// calls: target 2250
// calls: other 500
// calls: even 50001
// calls: odd 50000
#include <stdio.h>
#include <stdlib.h>

#include "hazard.h"

long odd(long n);

KEEP long target(long x)
{
	OPAQUE(x);
	return x * 5 + 1000;
}
KEEP long other(long x)
{
	OPAQUE(x);
	return x * 9 + 2000;
}
KEEP long direct(long x)
{
	return target(x + 1000);
}
KEEP long conditional(long x)
{
	if (x & 3)
		return target(x);
	return 7;
}
KEEP long through_pointer(long x, long (*f)(long))
{
	OPAQUE(f);
	return f(x + 1000);
}
KEEP long into_libc(const char *s)
{
	OPAQUE(s);
	return strtol(s, NULL, 10);
}
KEEP long even(long n)
{
	OPAQUE(n);
	return n ? odd(n - 1) : 1;
}
KEEP long odd(long n)
{
	OPAQUE(n);
	return n ? even(n - 1) : 0;
}

int main(void)
{
	long sum = 0;
	for (long i = 0; i < 1000; i++)
		sum += direct(i) + conditional(i) + through_pointer(i, i & 1 ? target : other) +
		       into_libc("12");
	printf("%ld %ld\n", sum, even(100000));
	return 0;
}
