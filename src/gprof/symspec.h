// gprof's way to name code on the command line: `file:function`, `file:line`, `caller/callee`.
#pragma once

#include "gprof/ledger.h"

// What an option chooses entries for.
enum purpose {
	FOR_FLAT,
	FOR_GRAPH,
	FOR_TIME,
	FOR_ANNOTATION,
	FOR_COUNTS,
	FOR_ARCS,
	PURPOSES,
};

struct symspec {
	const char *text;
	enum purpose purpose;
	bool exclude;
};

struct selection {
	// For each entry, a bit per purpose.
	uint8_t *included, *excluded;
	uint8_t limited; // The purposes that have an include list.
};

// Applies an array of struct symspec: marks entries, and removes the links and samples that are
// left out. The profiler's own functions are always excluded. It is an error to include nothing.
struct selection *selection_apply(struct ledger *ledger, const GArray *symspecs, GError **error);
void selection_free(struct selection *selection); // Accepts NULL.

typedef struct selection Selection;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

// `inherited` says that the entry's callers chose it, as they do for the graph and for time.
static inline bool selection_takes(const struct selection *selection, enum purpose purpose,
				   uint32_t entry, bool inherited)
{
	unsigned bit = 1U << purpose;
	return selection->included[entry] & bit ||
	       (!(selection->excluded[entry] & bit) && (inherited || !(selection->limited & bit)));
}
