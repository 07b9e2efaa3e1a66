// fork and vfork, counted over all processes. Calls made before the fork count
// once; the vfork child ends inside a function while on its parent's stack.
// calls: main;before;leaf 100
// calls: fork_child;leaf 600
// calls: vfork_child 3
// calls: main;after;leaf 400
// calls: leaf 1100
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hazard.h"

static volatile long sum;

KEEP void leaf(int x)
{
	sum += x;
}
KEEP void before(void)
{
	for (int i = 0; i < 100; i++)
		leaf(i);
}
KEEP void after(void)
{
	for (int i = 0; i < 400; i++)
		leaf(i);
}
KEEP void fork_child(void)
{
	for (int i = 0; i < 200; i++)
		leaf(i);
	exit(3);
}
KEEP void vfork_child(void)
{
	_exit(4);
}

KEEP int reap(pid_t pid)
{
	int status = -1;
	waitpid(pid, &status, 0);
	return status;
}
KEEP int use_fork(void)
{
	pid_t pid = fork();
	if (!pid)
		fork_child();
	return reap(pid) >> 8;
}
KEEP int use_vfork(void)
{
	pid_t pid = vfork();
	if (!pid)
		vfork_child();
	return reap(pid) >> 8;
}

int main(void)
{
	int codes = 0;
	before();
	for (int i = 0; i < 3; i++)
		codes += use_fork();
	for (int i = 0; i < 3; i++)
		codes += 100 * use_vfork();
	after();
	printf("%d %ld\n", codes, sum);
	return 0;
}
