// The filters that users can ask for, which rewrite a profile before anything reads it.
#pragma once

#include "profile/profile.h"

enum filter_kind {
	FILTER_THREAD,
	FILTER_PROCESS,
	FILTER_FOCUS,
	FILTER_KEEP_ARC,
	FILTER_IGNORE,
	FILTER_DROP_ARC,
	FILTER_HIDE,
	FILTER_KINDS,
};

// Zero it to start. It owns its strings.
struct filter {
	// Each is NULL, or a list that ends in NULL. A cost must match one pattern of each kind
	// that keeps.
	char **patterns[FILTER_KINDS];
	char *time; // "FROM..TO".
	gboolean inlines;
	GHashTable *matched; // Private: the patterns that some profile has matched.
};

void filter_clear(struct filter *filter);

// The command-line option of a kind, without its dashes.
const char *filter_option(enum filter_kind kind);

// May replace `*profile` by another. One filter can serve many profiles.
bool filter_apply(struct filter *filter, struct profile **profile, GError **error);

// Fails if a pattern has matched nothing in any profile so far. Suggests names from `profile`.
bool filter_check(const struct filter *filter, const struct profile *profile, GError **error);
