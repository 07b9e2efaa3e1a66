// Stacks for a profile that has only arcs.
#pragma once

#include "profile/profile.h"

// A new profile in which each function's cost is shared among the paths that lead to it, in
// proportion to the arcs. Self costs per function stay exact, as do calls per arc; everything else
// is marked as estimated. Recursive arcs carry no cost, lines and threads are lost, and paths under
// 0.001% of the whole are gathered under "[other contexts]". Functions and metrics keep their
// indices. Of the other metrics only calls are kept, unless `metric` is PROFILE_NONE, which keeps
// all.
struct profile *profile_estimate_stacks(const struct profile *profile, uint32_t metric);
