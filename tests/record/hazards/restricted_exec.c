// A program starts under restrictions that its parent left. It must run, and its calls are either
// exact or unknown.
// each seccomp: -DSECCOMP
// each address-space:
// each file-size:
// each descriptors:
// each small-stack:
// each unlimited-stack:
// each fixed-addresses:
// each by-loader:
// each unreadable:
// run[seccomp]: {out} filter
// run[address-space]: sh -c 'ulimit -v 60000; exec {out}'
// run[file-size]: sh -c 'ulimit -f 1; exec {out}'
// run[descriptors]: sh -c 'ulimit -n 4; exec {out}'
// run[small-stack]: sh -c 'ulimit -s 64; exec {out}'
// run[unlimited-stack]: sh -c 'ulimit -s hard; exec {out}'
// run[fixed-addresses]: setarch --addr-no-randomize {out}
// run[by-loader]: /lib64/ld-linux-x86-64.so.2 {out}
// run[unreadable]: sh -c 'install -m 111 {out} unreadable && ./unreadable && rm -f unreadable'
// calls[*address*,descriptors,*-stack,by-loader]: main;branch_0;leaf 1024
// calls[*address*,descriptors,*-stack,by-loader]: in_thread;branch_0;leaf 1024
// calls-if-known: leaf 2048
#include "contexts.h"
#include "seccomp.h"
#include "tasks.h"

KEEP void *in_thread(void *unused)
{
	branch_0(10);
	burn_for(20);
	return unused;
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		forbid_unusual_system_calls();
		execl(argv[0], argv[0], NULL);
	}
	branch_0(10);
	run_threads(1, in_thread);
	printf("%ld\n", leaves);
	return 0;
}
