// Records a program, or a running process, and all that it starts.
#pragma once

#include "profile/profile.h"
#include "util/error.h"

#include <sys/types.h>

struct record_options {
	char **command; // What to run, or NULL to attach to `pid`.
	pid_t pid;
	unsigned rate; // Samples per second of CPU time; 0 for the default.
	bool no_count, no_demangle;
	char **count_in, **only, **skip; // Patterns; each list may be NULL.
	int64_t memory_limit;		 // For each process's contexts, in bytes.
	int64_t delay, duration, every;	 // Nanoseconds, or 0.
	bool checkpoints;
};

enum record_reason {
	RECORD_CHECKPOINT, // All since the last interval, which a later profile replaces.
	RECORD_INTERVAL,
	RECORD_END,
};

struct record_progress {
	int64_t elapsed;
	uint64_t samples;
	unsigned threads;
};

struct record_hooks {
	// Runs on a thread of its own, one call at a time, and takes over `profile`.
	void (*deliver)(struct profile *profile, enum record_reason reason, void *data);
	// Called once the program exists and before it runs. False cancels the recording. Or NULL.
	bool (*started)(pid_t pid, void *data, GError **error);
	// Called several times a second, and with NULL before fnprof stops or ends. Or NULL.
	void (*progress)(const struct record_progress *progress, void *data);
	void *data;
};

struct record_result {
	int status; // As a shell gives it: 128+N after a signal, 126 or 127 if it could not run.
	int64_t supervising; // Nanoseconds that the program, or the user at its end, waited for us.
	bool ended;	     // Otherwise the process runs on, and has no status.
};

// Returns when the program has ended, or the recording has. It takes over the process's signals
// and waits for any child meanwhile. SIGINT or SIGTERM ends a recording that was attached.
bool record(const struct record_options *options, const struct record_hooks *hooks,
	    struct record_result *result, GError **error);
