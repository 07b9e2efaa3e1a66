// A sandbox, for the test programs.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "hazard.h"

// From now on these system calls meet with `action`, in this process and those that it starts.
HELPER void filter_calls(const int *calls, int count, unsigned action)
{
	struct sock_filter code[64] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
	REPEAT(count)
		code[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i],
							   count - i, 0);
	code[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	code[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){count + 3, code}) ==
	      0);
}

// Kills on the system calls that a profiler might make, and that the test programs do not.
HELPER void forbid_unusual_system_calls(void)
{
	const int calls[] = {SYS_memfd_create,	SYS_ftruncate, SYS_timer_create,
			     SYS_timer_settime, SYS_setitimer, SYS_perf_event_open,
			     SYS_shmget,	SYS_mremap};
	filter_calls(calls, sizeof(calls) / sizeof(*calls), SECCOMP_RET_KILL_PROCESS);
}
