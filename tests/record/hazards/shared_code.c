// What hand-written assembly does: one function jumps into another's first bytes (as glibc's
// mempcpy does), one runs on into the next, and one keeps data among its code. The data looks like
// a call and like padding.
// calls: copy 100
// calls: copy_to_end 200
// calls: runs_on 300
// calls: main;second_entry 400
// calls: with_data 500
// calls: tiny 600
#include "hazard.h"

ASM_FUNCTION(copy, "mov %rdi, %rax; .Lshared: add $100, %rax; ret")
ASM_FUNCTION(copy_to_end, "lea 5(%rdi), %rax; nop; jmp .Lshared")
ASM_FUNCTION(runs_on, "inc %edi")
ASM_FUNCTION(second_entry, "lea 1000(%rdi), %eax; ret")
ASM_FUNCTION(with_data, "lea 1f(%rip), %rax; movzbl (%rax, %rdi), %eax; ret;"
			"1: .byte 0xe8; .long .Lshared - 3 - . - 4; .fill 11, 1, 0x90")
ASM_FUNCTION(tiny, "xchg %eax, %edi; ret")
ASM_FUNCTION(after_tiny, "mov $1, %eax; ret")

long copy(long), copy_to_end(long), runs_on(long), second_entry(long), with_data(long), tiny(long);

int main(void)
{
	long (*volatile pointer)(long) = tiny;
	REPEAT(100)
		CHECK(copy(i) == i + 100);
	REPEAT(200)
		CHECK(copy_to_end(i) == i + 105);
	REPEAT(300)
		CHECK(runs_on(i) == i + 1001);
	REPEAT(400)
		CHECK(second_entry(i) == i + 1000);
	unsigned long hash = 0;
	REPEAT(500)
		hash = hash * 31 + with_data(i % 16);
	REPEAT(600)
		CHECK(pointer(i) == i);
	printf("%lx\n", hash);
	return 0;
}
