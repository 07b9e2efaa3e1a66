// One function is called from 2,000 places in one caller, and 300 functions from one place: more
// than a small cache for each context can hold.
// calls: main;scattered;leaf 20000
// calls: main;gathered;f100;leaf 10
// calls: main;gathered;f399;leaf 10
// calls: leaf 23000
#include "hazard.h"

DEFINE_LEAF

ASM_FUNCTION(scattered, "save %rax; .rept 2000; call leaf; .endr; restore %rax; ret")
void scattered(void);

#define FIVE(F, n, a, b, c, d, e) F(n##a) F(n##b) F(n##c) F(n##d) F(n##e)
#define TEN(F, n) FIVE(F, n, 0, 1, 2, 3, 4) FIVE(F, n, 5, 6, 7, 8, 9)
#define FIFTY(F, n, a, b, c, d, e) TEN(F, n##a) TEN(F, n##b) TEN(F, n##c) TEN(F, n##d) TEN(F, n##e)
#define HUNDRED(F, n) FIFTY(F, n, 0, 1, 2, 3, 4) FIFTY(F, n, 5, 6, 7, 8, 9)
#define ALL(F) HUNDRED(F, f1) HUNDRED(F, f2) HUNDRED(F, f3)
#define DEFINE(name)         \
	KEEP void name(void) \
	{                    \
		LEAVES(1);   \
	}
#define LIST(name) name,

ALL(DEFINE)

static void (*const functions[])(void) = {ALL(LIST)};

KEEP void gathered(void)
{
	REPEAT(300)
		functions[i]();
}

int main(void)
{
	REPEAT(10) {
		scattered();
		gathered();
	}
	return 0;
}
