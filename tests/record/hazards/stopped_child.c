// A parent stops and continues its child, and sees each step as it does unprofiled.
// calls: in_child;leaf 20
#include <signal.h>
#include <sys/mman.h>

#include "tasks.h"

static volatile long *progress;

DEFINE_LEAF

KEEP void in_child(void)
{
	REPEAT(20) {
		leaf();
		++*progress;
		raise(SIGSTOP);
	}
	pause();
}

int main(void)
{
	int status;
	progress = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = fork();
	if (child == 0)
		in_child();
	REPEAT(20) {
		CHECK(waitpid(child, &status, WUNTRACED) == child);
		CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
		usleep(2000);
		CHECK(*progress == i + 1);
		kill(child, SIGCONT);
	}
	CHECK(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
	kill(child, SIGKILL);
	CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGKILL);
	return 0;
}
