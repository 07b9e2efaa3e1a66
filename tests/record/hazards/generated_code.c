// Code that the program writes at run time calls back into it, and takes half of the time.
// calls: leaf 1000
// calls: main;after;leaf 500
// share: compiled_spin 30 70
#include <string.h>
#include <sys/mman.h>

#include "hazard.h"

DEFINE_LEAF

// push %rax; call *%rdi; pop %rax; ret
static const unsigned char calls_back[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
// 1: dec %rdi; jnz 1b; ret
static const unsigned char spins[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};

KEEP void after(void)
{
	LEAVES(500);
}
KEEP void compiled_spin(void)
{
	burn_for(250);
}

int main(void)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, calls_back, sizeof(calls_back));
	REPEAT(500)
		((void (*)(void (*)(void)))code)(leaf);
	memcpy(code, spins, sizeof(spins));
	for (long end = thread_milliseconds() + 250; thread_milliseconds() < end;)
		((void (*)(long))code)(1000000);
	after();
	compiled_spin();
	return 0;
}
