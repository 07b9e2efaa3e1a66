// posix_spawn, system and popen from several threads at once, and a spawn that fails.
// calls: main;as_child 60
// calls: main;as_child;leaf 600
// calls: spawner;leaf 20
#include <errno.h>
#include <spawn.h>

#include "tasks.h"

static char *self, command[4096];

DEFINE_LEAF

KEEP int as_child(void)
{
	LEAVES(10);
	return 0;
}

KEEP void *spawner(void *unused)
{
	REPEAT(5) {
		pid_t child;
		char *words[] = {self, "child", NULL};
		CHECK(posix_spawn(&child, "/no/such/program", NULL, NULL, words, NULL) == ENOENT);
		CHECK(posix_spawn(&child, self, NULL, NULL, words, NULL) == 0);
		await_success(child);
		CHECK(system(command) == 0);
		CHECK(pclose(popen(command, "r")) == 0);
		leaf();
	}
	return unused;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		exit(as_child());
	self = argv[0];
	snprintf(command, sizeof(command), "'%s' child", self);
	run_threads(4, spawner);
	return 0;
}
