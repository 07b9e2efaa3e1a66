// In strict mode any system call but read, write, exit and sigreturn kills, as does rdtsc.
// calls: main;branch_0;leaf 16384
#include <unistd.h>

#include "contexts.h"
#include "seccomp.h"

int main(void)
{
	// Strict mode is refused inside a container that has a filter of its own.
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
	branch_0(14);
	REPEAT(50000000)
		OPAQUE(i);
	syscall(SYS_exit, write(1, "alive\n", 6) != 6);
}
