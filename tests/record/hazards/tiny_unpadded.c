// Functions of 1 to 4 bytes, back to back, with no padding within reach of a short jump.
// each direct: -DPOINTER=
// each by-pointer: -DPOINTER=volatile
// calls: main;drive;one 100
// calls: main;drive;one_more 200
// calls: main;drive;two 300
// calls: main;drive;three 400
// calls: main;drive;four 500
// calls: main;drive;hop 600
// calls: main;drive;hop;after_hop 600
// calls: after_hop 600
// calls: unused 0
// calls: wall_before 0
#include "hazard.h"

#ifndef POINTER
#define POINTER
#endif

#define WALL ".rept 100; inc %rax; .endr; ret"

ASM_FUNCTION(wall_before, WALL)
ASM_FUNCTION(one, "ret")
ASM_FUNCTION(one_more, "ret")
ASM_FUNCTION(unused, "ret")
ASM_FUNCTION(two, "xchg %eax, %edi; ret")
ASM_FUNCTION(three, "mov %esi, %eax; ret")
ASM_FUNCTION(hop, "jmp 1f")
ASM_FUNCTION(four, "lea (%rdi, %rsi), %eax; ret")
ASM_FUNCTION(after_hop, "1: lea 9(%rdi), %eax; ret")
ASM_FUNCTION(wall_after, WALL)

typedef int binary(int, int);
binary one, one_more, two, three, four, hop;

#define CALL(function, a, b)                       \
	({                                         \
		binary *POINTER callee = function; \
		callee(a, b);                      \
	})

KEEP long drive(void)
{
	long sum = 0;
	REPEAT(100)
		CALL(one, 0, 0);
	REPEAT(200)
		CALL(one_more, 0, 0);
	REPEAT(300)
		sum += CALL(two, i, 1);
	REPEAT(400)
		sum += CALL(three, 1, i);
	REPEAT(500)
		sum += CALL(four, i, i);
	REPEAT(600)
		sum += CALL(hop, i, 0);
	return sum;
}

int main(void)
{
	printf("%ld\n", drive());
	return 0;
}
