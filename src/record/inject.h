// Makes a stopped thread run system calls for the supervisor, and leaves it as it was.
//
// Should the supervisor die in the middle, the thread restores itself.
#pragma once

#include "record/tracee.h"

struct injection {
	struct tracee *thread;
	bool started, masked, failed, suspended_seccomp;
	struct user_regs_struct regs;
	uint64_t mask;
	uint64_t stack;
	struct proc_status status;
};

// Nothing happens to the thread until the first call.
static inline struct injection injection_for(struct tracee *thread)
{
	return (struct injection){thread};
}

// Whether the thread can make system calls for us. A seccomp filter might kill it for one.
bool injection_possible(struct injection *injection);

// The kernel's result: a negative errno on failure.
int64_t injection_call(struct injection *injection, long number, const uint64_t args[6]);
#define INJECT(injection, number, ...) \
	injection_call(injection, number, (const uint64_t[6]){__VA_ARGS__})

// Copies up to 64 bytes to where the next call can use them, and returns their address, or 0.
uint64_t injection_argument(struct injection *injection, const void *data, size_t size);

void injection_finish(struct injection *injection);

// Writes the code that injections run into the unused end of the vDSO, which every process has.
void trampoline_install(struct space *space, uint64_t vdso_end);
void trampoline_remove(struct space *space);

// The ptrace options of a session's threads.
long session_ptrace_options(const struct session *session);
