// Callgrind's format: each function's self costs and calls, with no stacks.
//
// A call that re-enters a function which is already on the stack keeps its count but has no cost.
// The arcs into a function then add up to its exact inclusive cost, recursive or not.
#pragma once

#include "format/format.h"

// The format has no call without a caller, so such calls come from a function of this name.
#define CALLGRIND_ROOT "[root]"

// Readers take a count of 0 to mean "not a call". So an arc with no known count is written with 1,
// after this comment.
#define CALLGRIND_NOT_COUNTED "# not counted"

#define CALLGRIND_UNKNOWN "???"

bool callgrind_sniff(const struct input *input);
bool callgrind_read(const struct input *input, const struct read_options *options,
		    struct profile *profile, GError **error);
