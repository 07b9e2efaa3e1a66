// Children are killed as they start: after the fork, or around the exec. That must not cost the
// parent, which runs the same program, its counts.
// calls: main;leaf 300
#include <signal.h>

#include "tasks.h"

DEFINE_LEAF

int main(int argc, char **argv)
{
	if (argc > 1)
		return pause();
	REPEAT(300) {
		pid_t child = fork();
		if (child == 0)
			_exit(execl(argv[0], argv[0], "child", NULL));
		usleep(i * 7);
		kill(child, SIGKILL);
		CHECK(waitpid(child, NULL, 0) == child);
		leaf();
	}
	return 0;
}
