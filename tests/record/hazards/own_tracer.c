// The program traces a child of its own, as debuggers, strace and crash reporters do. A process can
// have only one tracer.
// each trace-me:
// each attach: -DATTACH
// calls: main;leaf 100
#include <signal.h>
#include <sys/ptrace.h>

#include "tasks.h"

DEFINE_LEAF

int main(void)
{
	int status, ready[2];
	char byte;
	CHECK(pipe(ready) == 0);
	pid_t child = fork();
	if (child == 0) {
#ifdef ATTACH
		CHECK(read(ready[0], &byte, 1) == 1);
#else
		CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
		raise(SIGSTOP);
#endif
		return 0;
	}
	close(ready[0]);
#ifdef ATTACH
	if (ptrace(PTRACE_ATTACH, child, 0, 0) != 0)
		kill(child, SIGKILL);
#endif
	CHECK(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
	CHECK(ptrace(PTRACE_DETACH, child, 0, 0) == 0);
	signal(SIGPIPE, SIG_IGN);
	(void)!write(ready[1], "", 1);
	await_success(child);
	LEAVES(100);
	return 0;
}
