// No register but the flags changes across a call of a function that touches none: not on the first
// call, which takes the profiler's slow path, nor when a sample falls in between.
// calls: try_registers;untouched 3000000
// calls: try_registers;untouched_tiny 3000000
#include <xmmintrin.h>

#include "hazard.h"

// Sets each register to a value of its own, or checks it.
__asm__(".macro each_general action; .set value, 1;"
	".irp r, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15;"
	"\\action %\\r, value; .set value, value + 1; .endr; .endm\n"
	".macro each_vector action;"
	".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15;"
	"\\action %xmm\\n, 100+\\n; .endr; .endm\n"
	".macro set_general r, v; mov $\\v, \\r; .endm\n"
	".macro check_general r, v; cmp $\\v, \\r; jne 1f; .endm\n"
	".macro set_vector r, v; mov $\\v, %eax; movq %rax, \\r; .endm\n"
	".macro check_vector r, v; movq \\r, %rax; check_general %rax, \\v; .endm");

ASM_FUNCTION(untouched, "nopl 1(%rax, %rax); ret")
ASM_FUNCTION(untouched_tiny, "ret")
ASM_FUNCTION(try_registers,
	     ".irp r, rbx, rbp, r12, r13, r14, r15; save %\\r; .cfi_rel_offset %\\r, 0; .endr;"
	     "each_vector set_vector; each_general set_general;"
	     "call untouched; call untouched_tiny;"
	     "each_general check_general; each_vector check_vector; 1: sete %al;"
	     ".irp r, r15, r14, r13, r12, rbp, rbx; restore %\\r; .cfi_restore %\\r; .endr; ret")

_Bool try_registers(void);

int main(void)
{
	_MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
	unsigned control = _mm_getcsr();
	REPEAT(3000000)
		CHECK(try_registers());
	CHECK(_mm_getcsr() == control);
	return 0;
}
