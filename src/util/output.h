// A file that appears whole or not at all.
#pragma once

#include "util/error.h"

#include <stdio.h>

struct output {
	FILE *stream;
	char *name;	 // As the user gave it, for messages.
	char *target;	 // With links followed. NULL when `stream` is written in place.
	char *temporary; // Beside `target`, until the commit.
};

// NULL or "-" means standard output. A device or pipe is written in place.
struct output *output_open(const char *path, GError **error);

// Flushes, checks that every write succeeded, and moves the file into place. With `keep_old`, a
// file that was there becomes PATH.old.
bool output_commit(struct output *output, bool keep_old, GError **error);

// Removes what was not committed. Accepts NULL.
void output_free(struct output *output);

typedef struct output Output;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)
