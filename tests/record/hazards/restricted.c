// The program restricts itself, as servers do. Then it reaches new contexts, starts a thread and
// forks, and all of that must work as it does unprofiled.
// each nobody: -DRESTRICT=become_nobody
// each undumpable: -DRESTRICT=become_undumpable
// each chroot: -DRESTRICT=change_root
// each no-descriptors: -DRESTRICT=use_up_descriptors
// each no-file-size: -DRESTRICT=forbid_files
// each no-queued-signals: -DRESTRICT=forbid_queued_signals
// each address-space: -DRESTRICT=limit_address_space
// each seccomp: -DRESTRICT=filter_system_calls
// calls: main;branch_0;leaf 4096
// calls: in_thread;branch_0;leaf 4096
// calls: main;in_child;branch_0;leaf 4096
// calls: bystander;leaf 5
// calls-need-root[seccomp]: nobody else may make system calls past the filter
// calls-if-known: leaf 12293
#define _GNU_SOURCE
#include <semaphore.h>
#include <sys/resource.h>

#include "contexts.h"
#include "seccomp.h"
#include "tasks.h"

#ifndef RESTRICT
#define RESTRICT become_nobody
#endif

static sem_t restricted;

HELPER void limit(int resource, rlim_t value)
{
	CHECK(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

HELPER void become_nobody(void)
{
	CHECK(geteuid() || (setgid(65534) == 0 && setuid(65534) == 0));
}
HELPER void become_undumpable(void)
{
	CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
}
HELPER void change_root(void)
{
	CHECK(geteuid() || chroot(".") == 0);
}
HELPER void use_up_descriptors(void)
{
	limit(RLIMIT_NOFILE, 3);
}
HELPER void forbid_files(void)
{
	limit(RLIMIT_FSIZE, 0);
}
HELPER void forbid_queued_signals(void)
{
	limit(RLIMIT_SIGPENDING, 0);
}
HELPER void limit_address_space(void)
{
	limit(RLIMIT_AS, 100 << 20);
}
HELPER void filter_system_calls(void)
{
	forbid_unusual_system_calls();
}

KEEP void *bystander(void *unused)
{
	sem_wait(&restricted);
	LEAVES(5);
	return unused;
}
KEEP void *in_thread(void *unused)
{
	branch_0(12);
	burn_for(20);
	return unused;
}
KEEP void in_child(void)
{
	branch_0(12);
	burn_for(20);
}

int main(void)
{
	sem_init(&restricted, 0, 0);
	pthread_t other = start_thread(bystander);
	RESTRICT();
	sem_post(&restricted);
	pthread_join(other, NULL);
	branch_0(12);
	run_threads(1, in_thread);
	run_child(in_child);
	printf("%ld\n", leaves);
	return 0;
}
