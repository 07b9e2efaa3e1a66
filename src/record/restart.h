// Hides the wake-ups that tracing causes.
//
// A traced thread is woken even for a signal that it ignores, and for the supervisor's own stops.
// The kernel restarts most system calls after that. A few fail with EINTR instead, and a transfer
// that has begun comes back short. This makes those go on as if nothing had happened.
#pragma once

#include "record/session.h"

// At a stop for `signal`, which is about to be delivered; or 0 for a stop of our own.
void restart_interrupted(struct tracee *thread, struct user_regs_struct *regs, int signal);

// At a system call's entry or exit, while thread->restart is in use.
void restart_at_syscall(struct tracee *thread, struct user_regs_struct *regs);

// Lets a short transfer stand, for a thread that is about to be let go.
void restart_cancel(struct tracee *thread, struct user_regs_struct *regs);

// Ends the wait if its time-out is due, or else sees that session->restart_deadline is no later.
void restart_check_deadline(struct tracee *thread);

// Notes that the thread is asleep in a system call, so that its time-out can be kept later.
void restart_saw_asleep(struct tracee *thread, long number);
