// One metric's stacks of real functions' names, which is what a flame graph shows.
#pragma once

#include "format/format.h"

struct stack_row {
	uint32_t function; // One of those with this name.
	uint32_t depth;	   // 0 for an outermost frame.
	uint32_t size;	   // Itself and the rows under it.
	int64_t self, total;
};

// Of struct stack_row: parents first, siblings by name, and only stacks that have a cost.
GArray *stacks_by_name(const struct profile *profile, uint32_t metric);

// Cuts the path of each call down to the frames that `call_detail` vouches for.
void stacks_trim_calls(struct profile *profile);
