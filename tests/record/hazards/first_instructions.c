// Every kind of instruction that means something else when it is moved, in a function's first five
// bytes. Each function is called both directly and through a pointer.
// calls: main;load 200
// calls: main;address 200
// calls: main;store_immediate 200
// calls: main;locked_add 200
// calls: main;vector_load 200
// calls: main;short_branch 200
// calls: main;near_branch 200
// calls: main;short_jump 200
// calls: main;branch_within 200
// calls: main;count_branch 200
// calls: main;loop_branch 200
// calls: main;early_return 200
// calls: main;system_call 200
// calls: main;own_address 200
// calls: main;stack_load 200
// calls: main;thread_load 200
// calls: main;push_memory 200
// calls: main;longest 200
// calls: main;branch_target 200
// calls: own_address 200
#include <unistd.h>

#include "hazard.h"

long cell = 40;

ASM_FUNCTION(load, "mov cell(%rip), %rax; ret")
ASM_FUNCTION(address, "lea cell(%rip), %rax; ret")
ASM_FUNCTION(store_immediate, "movq $41, cell(%rip); mov cell(%rip), %rax; ret")
ASM_FUNCTION(locked_add, "lock subq $1, cell(%rip); mov cell(%rip), %rax; ret")
ASM_FUNCTION(vector_load, "movq cell(%rip), %xmm0; movq %xmm0, %rax; ret")
ASM_FUNCTION(short_branch, "test %edi, %edi; jz 1f; mov $5, %eax; ret; 1: mov $6, %eax; ret")
ASM_FUNCTION(near_branch,
	     "test %edi, %edi; {disp32} jz 1f; mov $7, %eax; ret; 1: mov $8, %eax; ret")
ASM_FUNCTION(short_jump, "jmp 1f; ud2; ud2; 1: mov $9, %eax; ret")
ASM_FUNCTION(branch_within, "jmp 1f; int3; 1: xor %eax, %eax; add $10, %eax; ret")
ASM_FUNCTION(count_branch, "mov %edi, %ecx; jrcxz 1f; mov $11, %eax; ret; 1: mov $12, %eax; ret")
ASM_FUNCTION(loop_branch, "mov %edi, %ecx; loop 1f; mov $13, %eax; ret; 1: mov $14, %eax; ret")
ASM_FUNCTION(early_return, "xchg %eax, %edi; ret; ud2; ud2; ud2")
ASM_FUNCTION(system_call, "save $39; restore %rax; syscall; ret")
ASM_FUNCTION(own_address, "call 1f; 1: .cfi_adjust_cfa_offset 8; restore %rax; ret")
ASM_FUNCTION(stack_load, "mov (%rsp), %rax; sub (%rsp), %rax; ret")
ASM_FUNCTION(thread_load, "mov %fs:0, %rax; ret")
ASM_FUNCTION(push_memory, "save cell(%rip); restore %rax; ret")
ASM_FUNCTION(longest,
	     ".fill 7, 1, 0x66; .byte 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0; mov %rdi, %rax; ret")
ASM_FUNCTION(branch_target, "endbr64; ret")

#define TRY(function, expected)                                   \
	do {                                                      \
		extern long function(long);                       \
		long (*volatile pointer)(long) = function;        \
		REPEAT(100) {                                     \
			long odd = i & 1;                         \
			cell = 40;                                \
			CHECK(function(odd) == (long)(expected)); \
			cell = 40;                                \
			CHECK(pointer(odd) == (long)(expected));  \
		}                                                 \
	} while (0)

int main(void)
{
	TRY(load, 40);
	TRY(address, &cell);
	TRY(store_immediate, 41);
	TRY(locked_add, 39);
	TRY(vector_load, 40);
	TRY(short_branch, 6 - odd);
	TRY(near_branch, 8 - odd);
	TRY(short_jump, 9);
	TRY(branch_within, 10);
	TRY(count_branch, 12 - odd);
	TRY(loop_branch, 14 - odd);
	TRY(early_return, odd);
	TRY(system_call, getpid());
	TRY(own_address, (char *)own_address + 5);
	TRY(stack_load, 0);
	TRY(thread_load, __builtin_thread_pointer());
	TRY(push_memory, 40);
	TRY(longest, odd);

	extern void branch_target(void);
	void (*volatile pointer)(void) = branch_target;
	REPEAT(100) {
		branch_target();
		pointer();
	}
	return 0;
}
