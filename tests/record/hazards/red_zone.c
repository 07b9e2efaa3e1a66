// Leaf functions keep values below the stack pointer while they loop to their first byte, or go
// through their cold part and back.
// calls: loops 100
// calls: splits 100
#include "hazard.h"

#define FILL "mov $-16, %rcx; 8: mov %rcx, (%rsp, %rcx, 8); inc %rcx; jnz 8b;"
#define SUM "xor %eax, %eax; mov $-16, %rcx; 9: sub (%rsp, %rcx, 8), %rax; inc %rcx; jnz 9b;"

ASM_FUNCTION(loops,
	     "0: test %edi, %edi; jz 1f;" FILL "xor %edi, %edi; {disp32} jmp 0b; 1:" SUM "ret")
ASM_FUNCTION(splits, FILL "{disp32} jmp .Lcold; .Lback:" SUM "ret")
ASM_FUNCTION(splits.cold, ".Lcold: mov $1, %eax; {disp32} jmp .Lback")

long loops(int), splits(void);

int main(void)
{
	REPEAT(100)
		CHECK(loops(1) == 136 && splits() == 136);
	return 0;
}
