// What has been measured so far, by code id. The namer turns a snapshot of it into a profile.
#pragma once

#include "profile/profile.h"

#include <sys/types.h>

// The metrics of a recording, as `cost.metric` has them.
enum recorded_metric {
	RECORDED_TIME,
	RECORDED_SAMPLES,
	RECORDED_WALL,
	RECORDED_CALLS,
};

struct raw_node {
	uint32_t parent;
	uint32_t code;	// A code id.
	uint32_t whole; // `code` is a function's start, and stands for all of it.
};

struct raw_thread {
	const char *name, *process; // Interned by GLib.
	pid_t pid, tid;
};

// One sample, for the timeline.
struct moment {
	int64_t time, cpu, wall;
	uint32_t node, thread;
	uint32_t stands_for; // How many samples.
};

// For each metric but calls.
static inline int64_t moment_value(const struct moment *moment, uint32_t metric)
{
	return metric == RECORDED_TIME	 ? moment->cpu
	       : metric == RECORDED_WALL ? moment->wall
					 : moment->cpu != 0;
}

struct snapshot {
	GArray *nodes, *threads, *moments;
	GArray *costs; // Of struct cost, with a raw node, and with a code id or 0 as the site.
	int64_t overhead;
};

struct recording *recording_new(void);
void recording_free(struct recording *recording);

uint32_t recording_node(struct recording *recording, struct raw_node node);
uint32_t recording_node_count(const struct recording *recording);

// Whether sampled stacks have taken so many nodes that their recursion should be shortened.
bool recording_is_crowded(const struct recording *recording);

// Past a bound, new threads share a record with the others of their command.
uint32_t recording_add_thread(struct recording *recording, struct raw_thread thread);
// `thread` is PROFILE_NONE for one that has yet to be added.
bool recording_keeps_name(const struct recording *recording, uint32_t thread);
void recording_rename_thread(struct recording *recording, uint32_t thread, const char *name);

void recording_add_sample(struct recording *recording, struct moment sample, uint32_t new_nodes);
void recording_add_overhead(struct recording *recording, int64_t cpu);

// Adds the calls of a thread that has ended.
void recording_add_calls(struct recording *recording, const GArray *costs);

// All that was measured since the last cut. Takes over `live`, the calls of the threads that still
// run. With `cut`, the next snapshot starts from here.
struct snapshot recording_snapshot(struct recording *recording, GArray *live, bool cut);
void snapshot_clear(struct snapshot *snapshot);
