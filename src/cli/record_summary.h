// What `record` prints on standard error when it is done.
#pragma once

#include "cli/record_files.h"

// `profile` is the last one, and `path` where it was saved, or NULL.
void record_summary_print(const struct profile *profile, const char *path,
			  const struct record_files *files, const struct record_options *options,
			  const struct record_result *result);
