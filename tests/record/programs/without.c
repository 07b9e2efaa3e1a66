// Runs a command with one system call refused, as a container's seccomp profile does.
// usage: without ptrace|perf_event_open COMMAND...
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "../hazards/seccomp.h"

int main(int argc, char **argv)
{
	CHECK(argc > 2);
	int call = strcmp(argv[1], "ptrace") == 0 ? SYS_ptrace : SYS_perf_event_open;
	filter_calls(&call, 1, SECCOMP_RET_ERRNO | EPERM);
	return execv(argv[2], argv + 2);
}
