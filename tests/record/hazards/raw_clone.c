// clone() with other flags than fork and pthread_create use: shared memory without being a thread,
// no signal on exit, a shared descriptor table, and new user and process namespaces where allowed.
// calls: main;leaf 400000
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>

#include "tasks.h"

DEFINE_LEAF

KEEP int body(void *unused)
{
	LEAVES(100000);
	return 0;
}

int main(void)
{
	static _Alignas(16) char stack[1 << 16];
	const int flags[] = {CLONE_VM | SIGCHLD, 0, CLONE_FILES | SIGCHLD,
			     CLONE_NEWUSER | CLONE_NEWPID | SIGCHLD};
	long children = 0;
	for (int kind = 0; kind < 4; kind++) {
		pid_t child = clone(body, stack + sizeof(stack), flags[kind], NULL);
		LEAVES(100000);
		if (child < 0 && flags[kind] & CLONE_NEWUSER)
			break;
		await_success(child);
		children++;
	}
	printf("%ld\n", children);
	DECLARE_CALLS("body;leaf", 100000 * children);
	return 0;
}
