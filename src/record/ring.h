// Samples that the kernel takes by itself, each with a copy of the stack.
//
// They cost the thread a tenth of what a stop does. But they are read later, when the slots have
// moved on, so they serve only where nothing is counted.
#pragma once

#include "record/unwinder.h"

#include <linux/perf_event.h>

// Asks for such samples.
void ring_describe(struct perf_event_attr *attributes);

// Maps the samples of the perf event `fd`. NULL if the user may lock no more memory.
struct ring *ring_new(int fd);
void ring_free(struct ring *ring); // Accepts NULL.

struct ring_sample {
	struct user_regs_struct regs;
	struct cursor stack; // From `regs.rsp` up. Valid until the next sample is read.
	bool cut;	     // The stack may go on above that.
	uint64_t periods;    // More than 1 if samples were lost before it.
};

// False if there is none.
bool ring_next(struct ring *ring, struct ring_sample *sample);
