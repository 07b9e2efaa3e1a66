// One process runs five programs in turn: after a failed exec, with no environment, from a thread
// that is not the first, from a descriptor, and from memory.
// status: 9
// calls: main 5
// calls: main;leaf 1500
// calls: from_thread;leaf 7
#define _GNU_SOURCE
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "tasks.h"

#define SELF "/proc/self/exe"

static char *next[] = {"again", (char[]){"0"}, NULL}, *nothing[] = {NULL};

DEFINE_LEAF

KEEP void *from_thread(void *unused)
{
	LEAVES(7);
	execve(SELF, next, nothing);
	return unused;
}
KEEP void *spinner(void *unused)
{
	for (;;)
		NO_TAIL;
}

int main(int argc, char **argv)
{
	int stage = argc > 1 ? argv[1][0] - '0' : 0;
	next[1][0] = '1' + stage;
	CHECK(execve("/no/such/program", next, nothing) < 0);
	LEAVES(100 * (stage + 1));
	burn_for(10);
	if (stage == 0)
		execve(SELF, next, nothing);
	if (stage == 1) {
		start_thread(spinner);
		run_threads(1, from_thread);
	}
	int self = open(SELF, O_RDONLY | O_CLOEXEC);
	if (stage == 2)
		fexecve(self, next, nothing);
	if (stage == 3) {
		int copy = memfd_create("copy", MFD_CLOEXEC);
		CHECK(sendfile(copy, self, NULL, 1 << 24) > 0);
		fexecve(copy, next, nothing);
	}
	return stage == 4 ? 9 : 1;
}
