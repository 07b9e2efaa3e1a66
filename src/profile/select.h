// Keeps or drops the costs whose stacks hold certain calls. A call that may or may not be under one
// is dropped either way, and its function's count becomes a lower bound.
#pragma once

#include "profile/profile.h"

// Calls from any of `callers` to any of `callees`, both by function. NULL callers means from
// anywhere.
struct call_set {
	bool *callers, *callees;
};

// `sets` is of struct call_set. `caller` may be PROFILE_NONE.
static inline bool select_hits(const GArray *sets, uint32_t caller, uint32_t callee)
{
	ARRAY_EACH(struct call_set, set, sets)
		if (set->callees[callee] &&
		    (!set->callers || (caller != PROFILE_NONE && set->callers[caller])))
			return true;
	return false;
}

// Says that some of a function's calls could not be placed on either side of a filter.
void select_lose_count(struct profile *profile, uint32_t function);

// Both zero the values that they drop, and leave it to the caller to remove them.
void select_stacks(struct profile *profile, const GArray *sets, bool keep);
// For a profile without stacks, whose costs can only be shared out in proportion to its arcs.
void select_arcs(struct profile *profile, const GArray *sets, bool keep);
