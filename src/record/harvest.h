// Reads the calls out of a thread's arena.
#pragma once

#include "record/session.h"

// Appends a cost for each site and callee of each context. The thread may be running, unless
// `reset` is set, which zeroes the counts and keeps the contexts for the arena's next thread.
void harvest_calls(struct tracee *thread, GArray *costs, bool reset);
