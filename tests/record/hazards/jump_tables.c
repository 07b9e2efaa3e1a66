// Indirect jumps that land among a function's first five bytes: through a table of offsets, as a
// switch does, and through a table of addresses, as a computed goto does.
// each pie:
// each no-pie: -fno-pie -no-pie
// calls: by_offsets 100
// calls: by_addresses 100
// calls: by_label 100
// calls: compiled_goto 100
// calls: compiled_switch 100
#include "hazard.h"

#define NEXT_CODE "movzbl (%rdi), %ecx; inc %rdi; sub $'0', %ecx;"

ASM_FUNCTION(by_offsets,
	     "xor %eax, %eax; 1: inc %eax;" NEXT_CODE
	     "lea 3f(%rip), %rdx; movslq (%rdx, %rcx, 4), %rcx; add %rdx, %rcx; jmp *%rcx; 2: ret;"
	     ".pushsection .rodata; .balign 4; 3: .long 1b - 3b, 2b - 3b; .popsection")
ASM_FUNCTION(by_addresses, "xor %eax, %eax; 1: inc %eax;" NEXT_CODE
			   "lea 3f(%rip), %rdx; jmp *(%rdx, %rcx, 8); 2: ret;"
			   ".pushsection .data.rel.ro; .balign 8; 3: .quad 1b, 2b; .popsection")
ASM_FUNCTION(by_label, "xor %eax, %eax; 1: inc %eax;" NEXT_CODE
		       "lea 1b(%rip), %rdx; jnz 2f; jmp *%rdx; 2: ret")

int by_offsets(const char *), by_addresses(const char *), by_label(const char *);

KEEP __attribute__((optimize("Os"))) int compiled_goto(const char *code, int sum)
{
	static void *const steps[] = {&&again, &&end};
again:
	sum++;
	goto *steps[*code++ - '0'];
end:
	return sum;
}

KEEP __attribute__((optimize("Os"))) int compiled_switch(const char *code, int sum)
{
	for (;;) {
		switch (*code++) {
		case '0':
			continue;
		case '1':
			return sum;
		case '2':
			sum *= 3;
			break;
		case '3':
			sum ^= 9;
			break;
		case '4':
			sum -= 2;
			break;
		case '5':
			sum <<= 1;
			break;
		}
	}
}

int main(void)
{
	REPEAT(100) {
		CHECK(by_offsets("0001") == 4);
		CHECK(by_addresses("00001") == 5);
		CHECK(by_label("000001") == 6);
		CHECK(compiled_goto("001", 0) == 3);
		CHECK(compiled_switch("0200501", 1) == 6);
	}
	return 0;
}
