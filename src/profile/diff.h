// How one metric, and calls, changed between two profiles. A merged profile counts as the mean of
// its runs.
#pragma once

#include "profile/contexts.h"
#include "profile/pairing.h"

#include <math.h>

struct change {
	double old, new; // NAN if unknown.
	// How far apart chance alone could put them: three standard deviations of sampling noise,
	// or the spread between merged runs if that is wider. 0 for counts, and NAN if it is not
	// known.
	double noise;
};

static inline double change_size(struct change change)
{
	return change.new - change.old;
}

// True also where the noise is not known, and so cannot explain it.
static inline bool change_is_real(struct change change)
{
	return fabs(change_size(change)) > (isnan(change.noise) ? 0 : change.noise);
}

struct changes {
	struct change self, total, calls;
	bool used; // In either profile.
};

struct diff {
	const struct pairing *pairing;	 // Borrowed.
	uint32_t metrics[SIDES], metric; // In each side, and in the joined profile.
	bool of_calls;			 // The metric is calls, so self and total are too.
	struct changes *functions;	 // By the joined profile's index.
	// Its calls are of the functions whose calls both profiles know.
	struct changes whole;
	uint32_t
		half_counted; // Functions that were called, but whose calls only one profile knows.
};

// `metric` is a name, or NULL for the old profile's first.
// Fails unless both profiles have it, in one unit.
struct diff *diff_new(const struct pairing *pairing, const char *metric, GError **error);
void diff_free(struct diff *diff);

typedef struct diff Diff;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

// Puts both profiles' stacks into the joined one, and compares their contexts. Both must have
// stacks. The caller frees the result, which is by context, and `*contexts`.
struct changes *diff_contexts(const struct diff *diff, struct contexts **contexts);
