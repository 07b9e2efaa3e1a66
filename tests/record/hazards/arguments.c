// Every way of passing and returning a value: variadics, stack arguments, xmm,
// x87, whole ymm registers, small and large structs, and errno. Needs AVX.
// build: gcc -O2 -mavx -g {src} -o {out}
// calls: main;variadic 5000
// calls: main;on_stack 5000
// calls: main;extended 5000
// calls: main;complex_extended 5000
// calls: main;vector 5000
// calls: main;two_doubles 5000
// calls: main;two_longs 5000
// calls: main;large 5000
// calls: main;swap_errno 5000
#include <complex.h>
#include <errno.h>
#include <immintrin.h>
#include <stdarg.h>
#include <stdio.h>

#include "hazard.h"

struct point {
	double x, y;
};
struct big {
	long v[8];
};

KEEP double variadic(int n, ...)
{
	va_list ap;
	double sum = 0;
	va_start(ap, n);
	while (n--)
		sum = sum * 2 + va_arg(ap, double);
	va_end(ap);
	return sum;
}
KEEP long on_stack(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}
KEEP long double extended(long double a, long double b)
{
	return a * b + 1;
}
KEEP long double complex complex_extended(long double a)
{
	return CMPLXL(a, -a);
}
KEEP __m256 vector(__m256 a, __m256 b)
{
	return a * b + a;
}
KEEP struct point two_doubles(struct point p)
{
	return (struct point){p.y + 1, p.x + 2};
}
KEEP __int128 two_longs(long x)
{
	return (__int128)x << 64 | 0x12345;
}
KEEP struct big large(struct big b)
{
	b.v[7] += b.v[0];
	return b;
}
KEEP int swap_errno(int to)
{
	int was = errno;
	errno = to;
	return was;
}

int main(void)
{
	int bad[9] = {0};
	for (int i = 0; i < 5000; i++) {
		bad[0] += variadic(10, 1., 1., 1., 1., 1., 1., 1., 1., 1., (double)i) != 1022 + i;
		bad[1] += on_stack(1, 2, 3, 4, 5, 6, 7, i) != 140 + 8 * i;
		bad[2] += extended(i, 3) != 3 * i + 1;
		bad[3] += complex_extended(i) != CMPLXL(i, -i);
		__m256 v = vector(_mm256_set1_ps(i), _mm256_set1_ps(2));
		bad[4] += v[0] != 3 * i || v[7] != 3 * i;
		struct point p = two_doubles((struct point){i, 5});
		bad[5] += p.x != 6 || p.y != i + 2;
		bad[6] += two_longs(i) != ((__int128)i << 64 | 0x12345);
		bad[7] += large((struct big){{i, 0, 0, 0, 0, 0, 0, 9}}).v[7] != i + 9;
		errno = EDOM;
		bad[8] += swap_errno(ERANGE) != EDOM || errno != ERANGE;
	}
	for (int i = 0; i < 9; i++)
		printf("check %d: %d wrong\n", i, bad[i]);
	return 0;
}
