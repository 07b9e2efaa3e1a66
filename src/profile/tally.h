// Sums of one metric, and of calls, by function, arc, line and so on. Profiles with and without
// stacks give the same shape of result. The caller frees each.
//
// A total counts each cost once, however often the key recurs on its stack. When the metric is
// calls, self and total are both the entries.
#pragma once

#include "profile/profile.h"

struct figures {
	int64_t self, total;
	int64_t calls;	// A lower bound, unless `counted`.
	bool counted;	// The number of calls is known.
	bool used;	// It is on some stack or arc, or would be but for calls that were lost.
	bool recursive; // It was entered while it was already on the stack.
	bool estimated; // The total is, whatever the metric's kind.
};

// Indexed by function. Functions that were only inlined are unused.
struct figures *tally_functions(const struct profile *profile, uint32_t metric);

// Indexed by group, where `groups` gives each function's. Calls are those of its counted functions.
struct figures *tally_groups(const struct profile *profile, uint32_t metric, const uint32_t *groups,
			     uint32_t count);

// Indexed by thread, with one more at the end for costs that have none.
struct figures *tally_threads(const struct profile *profile, uint32_t metric);

// Whether the sum of all calls is known, as it is for a group.
bool tally_counts_calls(const struct profile *profile);

// Whether calls were counted at all.
bool tally_counts_any(const struct profile *profile);

// A line of a function, a pair of caller and callee, or a call site.
struct place_figures {
	const char *file;  // NULL in arcs that are not split by line.
	uint32_t line;	   // 0 if unknown.
	uint32_t function; // The caller. PROFILE_NONE if unknown, as it is for outermost frames.
	uint32_t callee;   // PROFILE_NONE in lines.
	struct figures figures;
};

// Of struct place_figures. Self is the callee's, where stacks tell it.
GArray *tally_arcs(const struct profile *profile, uint32_t metric, bool by_line);

// Of struct place_figures. Calls are the counted ones that the line made.
GArray *tally_lines(const struct profile *profile, uint32_t metric);
