// Turns snapshots into profiles, with names and source positions.
//
// This has a thread of its own, which reads debug information while the program runs. So neither a
// checkpoint nor the end of a recording keeps anything waiting for long.
#pragma once

#include "record/session.h"

struct namer *namer_new(const struct session *session);

// Waits for the profiles that are under way.
void namer_free(struct namer *namer);

// Reads ahead what naming these code ids will need, and what naming the counted binaries will.
void namer_prepare(struct namer *namer, const GArray *ids);

// Takes over `snapshot`, which covers the given part of the recording, and delivers its profile.
void namer_submit(struct namer *namer, struct snapshot snapshot, enum record_reason reason,
		  int64_t from, int64_t to);

// Whether a profile is still being made.
bool namer_is_busy(const struct namer *namer);

// naming.c, which runs on that thread.

struct naming_job {
	struct snapshot snapshot;
	GPtrArray *binaries;
	const char **missed; // Each binary's, as it was.
	bool demangle;
	int64_t from;
};

// Fills in all but the profile's summary.
void name_snapshot(const struct naming_job *job, struct profile *profile);

// NULL if its file must not be read.
struct source_map *binary_sources(struct binary *binary);
