// What users type to name functions.
//
// A pattern is a glob (`*` and `?`) that matches a whole symbol or name. A C++ name also matches
// without its signature, template arguments or outer scopes, and a clone matches by its origin.
// A leading `::` asks for the whole of its scope.
// `module:GLOB` and `file:GLOB` match every function of a module or a source file, by its path or
// the end of it.
#pragma once

#include "profile/profile.h"

// Matches many patterns against the functions of one profile, which it borrows.
struct matcher *matcher_new(const struct profile *profile);
void matcher_free(struct matcher *matcher);

typedef struct matcher Matcher;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matcher, matcher_free)

// Sets `matches[i]` for each function that matches, and leaves the rest. False if none does.
bool matcher_mark(struct matcher *matcher, const char *pattern, bool *matches);

// Sets `error` to say that `option`'s pattern matches nothing, with the nearest names. Returns
// false.
bool matcher_fail(struct matcher *matcher, const char *option, const char *pattern, GError **error);

// The functions on some stack or arc that match, by index, or NULL and an error if there are none.
// The caller frees it.
bool *pattern_find(const struct profile *profile, const char *option, const char *pattern,
		   GError **error);
