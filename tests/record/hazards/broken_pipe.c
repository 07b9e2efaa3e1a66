// The reader goes away in the middle of a long write, with SIGPIPE ignored. That write is short by
// right, and the next one fails.
// calls: main;leaf 1
#include <errno.h>
#include <signal.h>

#include "tasks.h"

static char buffer[4 << 20];

DEFINE_LEAF

int main(void)
{
	int ends[2];
	signal(SIGPIPE, SIG_IGN);
	CHECK(pipe(ends) == 0);
	pid_t child = fork();
	if (child == 0)
		return read(ends[0], buffer, 1) != 1;
	close(ends[0]);
	ssize_t written = write(ends[1], buffer, sizeof(buffer));
	CHECK(written > 0 && written < (ssize_t)sizeof(buffer));
	CHECK(write(ends[1], buffer, 1) < 0 && errno == EPIPE);
	await_success(child);
	LEAVES(1);
	return 0;
}
