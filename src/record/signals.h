// Keeps the stubs out of sight of the program's signal handlers.
//
// A handler may walk the stack, throw, jump away or call counted functions, and none of that can
// work from the middle of a stub. So a thread is stepped out of the profiler's code first.
#pragma once

#include "record/space.h"

// Handles a stop for a signal, and resumes the thread.
void signal_arrived(struct tracee *thread, int signal);

// At a system call's entry or exit, while thread->fault is in use.
void signal_at_syscall(struct tracee *thread, struct user_regs_struct *regs);
