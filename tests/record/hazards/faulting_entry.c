// An instruction among a function's first bytes faults, and a handler looks at where. It then
// retries the instruction, steps over it or leaves. None of that is a second call.
// calls: main;load_first 100
// calls: main;load_second 100
// calls: main;illegal_first 100
// calls: main;trap_first 100
// calls: main;divide_first 100
// calls: load_first 100
// calls: load_second 100
// calls: illegal_first 100
// calls: on_fault 500
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "hazard.h"

ASM_FUNCTION(load_first, "mov (%rdi), %rax; add $1000, %rax; ret")
ASM_FUNCTION(load_second, "xor %eax, %eax; add (%rdi), %rax; add $2000, %rax; ret")
ASM_FUNCTION(illegal_first, "ud2; mov $3000, %eax; ret")
ASM_FUNCTION(trap_first, "int3; mov $4000, %eax; ret")
ASM_FUNCTION(divide_first, "div %edi; mov $5000, %eax; ret")

long load_first(long *), load_second(long *), illegal_first(void), trap_first(void),
	divide_first(int);

static long *page;
static char *volatile fault_pc, *volatile fault_address;
static sigjmp_buf way_out;

KEEP void on_fault(int number, siginfo_t *info, void *context)
{
	greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	fault_pc = (char *)*pc;
	fault_address = info->si_addr;
	if (number == SIGSEGV)
		mprotect(page, 4096, PROT_READ);
	if (number == SIGILL)
		*pc += 2;
	if (number == SIGFPE)
		siglongjmp(way_out, 1);
}

int main(void)
{
	struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
	const int numbers[] = {SIGSEGV, SIGILL, SIGTRAP, SIGFPE};
	REPEAT(4)
		sigaction(numbers[i], &action, NULL);
	page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (volatile int round = 0; round < 100; round++) {
		mprotect(page, 4096, PROT_NONE);
		CHECK(load_first(page) == 1000);
		CHECK(fault_pc == (char *)load_first && fault_address == (char *)page);
		mprotect(page, 4096, PROT_NONE);
		CHECK(load_second(page) == 2000);
		CHECK(fault_pc == (char *)load_second + 2);
		CHECK(illegal_first() == 3000);
		CHECK(fault_pc == (char *)illegal_first && fault_address == fault_pc);
		CHECK(trap_first() == 4000);
		CHECK(fault_pc == (char *)trap_first + 1);
		if (!sigsetjmp(way_out, 1))
			divide_first(0);
		CHECK(fault_pc == (char *)divide_first);
	}
	return 0;
}
