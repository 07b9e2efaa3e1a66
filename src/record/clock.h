// The clocks that stop a thread for a sample. Both run on the thread's own CPU time.
//
// The *timer* is a POSIX one, which needs no privilege. The kernel raises its signal on the way
// back to user mode, so it cuts no system call short; but it fires only on a tick.
//
// The *fine clock* is a perf event, for rates above the tick's. It is set to ignore kernel mode,
// as a signal from there would cut system calls short. So while both run, the timer's samples
// stand for the time in the kernel and the fine clock's for the rest.
//
// Where nothing is counted, the fine clock writes to a ring and stops nothing. It then runs all the
// time and the timer slows down, until the thread has too deep a stack or too much kernel time.
#pragma once

#include "record/inject.h"

void clock_init(struct session *session);
void clock_finish(struct session *session);

// Starts the thread's clock. If `fresh`, the thread may do that itself, which saves stops: then
// this returns the address to give to clock_start_by_itself, and otherwise 0.
uint64_t clock_start(struct injection *injection, bool fresh);
void clock_start_by_itself(const struct space *space, uint64_t timer,
			   struct user_regs_struct *regs);

// Deletes the timer that `view` has, if that is in the injection's process.
void clock_delete_timer(struct injection *injection, struct arena_view *view);
// For a thread that has ended but is not yet reaped: notes the CPU time that no sample stands for.
void clock_settle(struct tracee *thread);
// Closes the fine clock.
void clock_close(struct tracee *thread);

// A process that may outlive us must not die of a timer that we leave behind. This has it ignore
// the signal if that is fatal now, or undoes that.
void clock_set_ignored(struct injection *injection, bool ignored);

// Whether a CLOCK_SIGNAL is ours.
bool clock_sent(const siginfo_t *info);

// Whether a sample with these registers is the timer's to take.
bool clock_is_from_kernel(const struct user_regs_struct *regs);

// The CPU time that a signal of ours stands for, which may be 0.
int64_t clock_weight(struct tracee *thread, const siginfo_t *info,
		     const struct user_regs_struct *regs);
