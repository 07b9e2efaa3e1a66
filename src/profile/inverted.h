// The inverted tree: each function's self cost and calls, split by caller, then by that one's
// caller, and so on.
//
// When a function appears for the second time on the way out, the branch goes on from its outermost
// frame. So recursion shows once, and the callers beyond it are still reached.
#pragma once

#include "profile/tally.h"

struct branch {
	uint32_t parent; // A lower index, or PROFILE_NONE.
	uint32_t function;
	uint32_t depth;
	struct figures
		figures; // Self and total are both the root's self cost by way of this branch.
};

// Of struct branch. A branch is followed only while it has `least` cost, or with `by_calls` that
// many calls. Fails if there would be too many.
GArray *inverted_tree(const struct profile *profile, uint32_t metric, bool by_calls, double least,
		      GError **error);
