// ptrace and /proc, for one thread.
//
// A thread can be killed at any moment. Calls then fail quietly, and its end arrives as an event.
#pragma once

#include "record/session.h"

enum {
	SYSCALL_STOP = SIGTRAP | 0x80
};

// The next event, without waiting. False if there is none.
bool tracee_next_event(struct session *session, struct event *event);

// Waits for this thread to stop, and keeps other events for later. False if it has ended instead.
bool tracee_wait(struct tracee *thread, int *status);

// Runs the thread with `request` until it stops for a signal or a system call. A SIGSTOP or a group
// stop on the way is put off until tracee_resume. Returns the signal, or 0 if it has ended.
int tracee_run(struct tracee *thread, int request, int signal);

// At a SIGSTOP: if the loader's hook sent it, answers the hook and returns true.
bool tracee_answer_loader(struct tracee *thread);

// Lets it run on, and delivers `signal` unless that is 0.
void tracee_resume(struct tracee *thread, int signal);

// For a thread that we have stopped.
bool tracee_was_killed(const struct tracee *thread);

bool tracee_get_regs(const struct tracee *thread, struct user_regs_struct *regs);
bool tracee_set_regs(const struct tracee *thread, const struct user_regs_struct *regs);
bool tracee_get_signal(const struct tracee *thread, siginfo_t *info);

// Signals as the kernel has them: bit N - 1 for signal N.
#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))
// If one of these comes while it is blocked, the kernel resets the program's handler.
#define FAULT_SIGNALS                                                                         \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
	 SIGNAL_BIT(SIGTRAP))

uint64_t tracee_get_mask(const struct tracee *thread);
void tracee_set_mask(const struct tracee *thread, uint64_t mask);

// The kernel's own results, which make it start a system call again unless a handler runs.
enum {
	ERESTARTSYS = 512,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
};

static inline bool will_restart(const struct user_regs_struct *regs)
{
	return (int64_t)regs->orig_rax >= 0 && -regs->rax >= ERESTARTSYS &&
	       -regs->rax <= ERESTART_RESTARTBLOCK;
}

// These reach memory of any protection.
bool memory_read(const struct space *space, uint64_t address, void *data, size_t size);
bool memory_write(const struct space *space, uint64_t address, const void *data, size_t size);

int proc_open(pid_t tid, const char *name, int flags);

// Reads the start of a small file as a string. False, with "", if it cannot.
bool proc_read(pid_t tid, const char *name, char *text, size_t size);

struct proc_status {
	char state;
	pid_t pid, tracer;
	pid_t own_tid; // As the thread sees it, in its own namespace.
	int seccomp_mode, seccomp_filters;
	uint64_t pending, ignored, caught;
	uint64_t sleeps;
};

bool proc_status(pid_t tid, struct proc_status *status);
