// What the test programs share.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// The function stays one function, under its own name, and each call in the source is made.
#ifdef __clang__
#define KEEP __attribute__((noinline, used))
#else
#define KEEP __attribute__((noipa))
#endif

// Inlined even without optimisation, so it is in no context.
#define HELPER static inline __attribute__((always_inline))

// Hides a value from the optimiser.
#define OPAQUE(x) __asm__ volatile("" : "+r"(x))

// After a call, keeps it from becoming a tail call.
#define NO_TAIL __asm__ volatile("")

#define REPEAT(n) for (long i = 0; i < (n); i++)

#define CHECK(condition) \
	((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(99)))

// Declares an answer that only the running program knows.
#define DECLARE_CALLS(chain, count) fprintf(stderr, "// calls: %s %ld\n", chain, (long)(count))

// A function of exactly these instructions, with no padding before or after it.
#define ASM_FUNCTION(name, body)                                                           \
	__asm__(".pushsection .text; .globl " #name "; .type " #name ", @function\n" #name \
		": .cfi_startproc\n" body "\n.cfi_endproc; .size " #name ", . - " #name    \
		"; .popsection");

// For those instructions: `save` and `restore` are push and pop, with their unwind rules.
__asm__(".macro save what; push \\what; .cfi_adjust_cfa_offset 8; .endm\n"
	".macro restore what; pop \\what; .cfi_adjust_cfa_offset -8; .endm");

HELPER long thread_milliseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// Uses this much CPU time in the calling function, however busy the machine is.
HELPER void burn_for(long milliseconds)
{
	for (long end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;)
		REPEAT(200000)
			OPAQUE(i);
}

// Defines `leaf`, the function that most programs count, and `leaves`, its own tally.
#define DEFINE_LEAF                                               \
	static volatile long leaves;                              \
	KEEP void leaf(void)                                      \
	{                                                         \
		__atomic_fetch_add(&leaves, 1, __ATOMIC_RELAXED); \
	}

// Calls `leaf` n times from the calling function.
#define LEAVES(n)               \
	do {                    \
		REPEAT(n)       \
			leaf(); \
		NO_TAIL;        \
	} while (0)
