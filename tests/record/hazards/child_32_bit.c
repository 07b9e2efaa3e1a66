// A 32-bit child runs unharmed, and the 64-bit program that it executes is counted again.
// each child:
// each first:
// build: gcc -O2 -g -m32 -static -nostdlib -ffreestanding -fno-pie -fno-stack-protector {src} -o {dir}/small
// build: gcc -O2 -g {src} -o {out}
// run[child]: {out} {dir}/small {out}
// run[first]: {dir}/small {out}
// calls[child]: main;leaf 200
// calls[first]: main;leaf 100
// note: 32-bit
#ifdef __i386__
static void system_call(int number, const void *a, const void *b, int c)
{
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "memory");
}

__attribute__((used)) void run(char **stack)
{
	for (volatile int i = 0; i < 50000000; i++)
		continue;
	system_call(4, (void *)1, "32 bits\n", 8); // write
	system_call(11, stack[2], stack + 2, 0);   // execve
	system_call(1, (void *)1, 0, 0);	   // exit
}

__asm__(".globl _start; _start: push %esp; call run");
#else
#include "tasks.h"

DEFINE_LEAF

int main(int argc, char **argv)
{
	LEAVES(100);
	if (argc > 1) {
		pid_t child = fork();
		if (child == 0)
			_exit(execv(argv[1], argv + 1));
		await_success(child);
	}
	return 0;
}
#endif
