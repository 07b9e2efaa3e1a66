// Where a recording's profiles go.
#pragma once

#include "record/recorder.h"
#include "util/output.h"

struct record_files {
	const char *pattern; // As the user gave it.
	bool series;	     // Each interval has a file of its own.

	char *path;	       // With the pattern filled in.
	struct output *stream; // Where the path is a pipe or a device, which takes one profile.
	unsigned intervals;    // How many are saved.
	bool replacing;	       // The file under way has a checkpoint of ours in it.
};

// Fills in the pattern, and checks that the file can be written.
bool record_files_prepare(struct record_files *files, pid_t pid, GError **error);

// The file that the next profile goes to. The caller frees it.
char *record_files_next(const struct record_files *files);

// The first time that it writes to a path, a file that was there becomes PATH.old.
bool record_files_save(struct record_files *files, const struct profile *profile,
		       enum record_reason reason, GError **error);

void record_files_clear(struct record_files *files);
