// Takes samples of CPU time and of waiting, and files them under their stacks.
#pragma once

#include "record/session.h"

// For a thread that one of our clocks has stopped.
void sample_cpu(struct tracee *thread, const siginfo_t *info, const struct user_regs_struct *regs);

// Takes the samples that are waiting in its ring, if it has one. They must be taken before the
// code that they are in is unloaded.
void sample_ring(struct tracee *thread);

// Accounts for the last `elapsed` of the thread's wall time, without stopping or waking it.
void sample_wall(struct tracee *thread, int64_t elapsed);
