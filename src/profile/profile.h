// The one model. Sources fill it, filters rewrite it, consumers only read it.
//
// Stacks are paths in one tree of nodes, and every figure is a cost at a node. Two kinds of path
// share the tree:
//
// - Time, and any other metric that adds up the stack, lies on whole, unfolded stacks. Each frame
//   is the location of the call, and the last is where the time was spent.
// - Calls lie on contexts whose recursion is folded. A function that is already on the path becomes
//   a leaf that holds the back edge's count, and what it calls hangs under its first appearance:
//   `main;f` has 1, `main;f;f` has 999, and f's callees are under `main;f`. Frames are whole
//   functions, and the cost names the call site. A back edge to an uncounted function has a
//   cost of 0, so that filters can still see the cycle.
//
// Sources with no stacks (gmon.out, callgrind) put self costs on nodes of depth one, and the rest
// in arcs.
//
// Tables refer to each other by index. Strings are interned, so equal ones are the same pointer;
// they are never NULL, "" means unknown, and they may hold any bytes but NUL.
#pragma once

#include "util/array.h"
#include "util/error.h"
#include "util/intern.h"

#define PROFILE_NONE INTERN_NONE

// An array of `count` indices, all PROFILE_NONE. The caller frees it.
uint32_t *indices_new(size_t count);

// The metrics of a recording. Readers use the same names for the same things.
#define METRIC_TIME "time"	 // CPU time.
#define METRIC_SAMPLES "samples" // The samples behind `time`. Their weights differ.
#define METRIC_WALL "wall"	 // Time on and off the CPU, summed over threads.
#define METRIC_CALLS "calls"	 // Entries of the node's function. Does not add up the stack.
#define UNIT_NANOSECONDS "ns"
#define UNIT_COUNT "count"

enum metric_kind {
	METRIC_COUNTED,
	METRIC_SAMPLED,
	METRIC_TIMED,
	METRIC_ESTIMATED,
};

struct metric {
	const char *name, *unit;
	uint32_t kind;	      // enum metric_kind, of self costs.
	uint32_t total_kind;  // Of inclusive costs: estimated where they are shared out by count.
	int64_t filtered_out; // The self cost that filters removed. Not saved.
};

struct module {
	const char *path;
	const char *build_id; // Lower-case hex.
};

enum function_flag {
	// Every call was counted, so no cost means 0 calls. Otherwise its calls are unknown,
	// and any that it has are a lower bound.
	FUNCTION_COUNTED = 1,
	// Not code, but a bracketed name such as "[unknown]" that stands for frames not known.
	FUNCTION_PLACEHOLDER = 2,
	// Inlined code that was given frames of its own.
	FUNCTION_INLINED = 4,
	// It was counted, but a filter or a merge lost some of its calls.
	FUNCTION_PARTLY_COUNTED = 8,
};

struct function {
	const char *name;   // For people: demangled.
	const char *symbol; // As linked.
	const char *file;
	uint64_t address; // At link time; 0 if unknown or inlined.
	uint32_t module;  // Or PROFILE_NONE.
	// The fields above identify it.
	uint32_t line; // 0 if unknown.
	uint32_t size; // In bytes; 0 if unknown.
	uint32_t flags;
	const char *uncounted; // Why calls that should have been counted were not; usually "".
};

// A place in a function. With no line and no address it stands for the function as a whole.
struct location {
	const char *file;
	uint64_t address; // At link time, inside the instruction; 0 if unknown.
	uint32_t function;
	uint32_t line;
	// If `function` was inlined here, the location of that call, which has a lower index.
	// Otherwise PROFILE_NONE.
	uint32_t inlined_at;
};

struct node {
	uint32_t parent; // A lower index, or PROFILE_NONE for an outermost frame.
	uint32_t location;
};

struct thread {
	const char *name, *process; // The thread's name, and its process's command.
	uint32_t pid, tid;	    // 0 if unknown, or if this stands for several.
};

// A self cost. Costs with equal keys may repeat, and add up.
struct cost {
	uint32_t node;
	uint32_t metric;
	uint32_t thread; // Or PROFILE_NONE.
	uint32_t site;	 // For calls, the call's location in the parent frame. Or PROFILE_NONE.
	int64_t value;
};

// Only in profiles without stacks. For calls, `value` is their number; for any other metric, it is
// their inclusive cost. Arcs with equal keys may repeat, and add up.
struct arc {
	uint32_t site;	 // A location in the caller, or PROFILE_NONE if the caller is unknown.
	uint32_t callee; // A function.
	uint32_t metric;
	uint32_t thread; // Or PROFILE_NONE.
	int64_t value;
};

// When a part of a cost arose. Costs are complete without these. A source may thin them to a
// bound, and then scales the values of those that it keeps.
struct sample {
	int64_t time; // Nanoseconds since the start, as in markers and readings.
	int64_t value;
	uint32_t node, metric, thread;
};

struct marker {
	int64_t time;
	const char *text;
};

// The value of one of the program's own variables, from `time` on.
struct reading {
	int64_t time;
	const char *variable, *value;
};

// How a function's figures vary between the runs that were merged. For calls, both ranges are its
// entries. A function that has no spread had no cost in any run.
struct spread {
	uint32_t function; // Or PROFILE_NONE for the whole profile.
	uint32_t metric;
	int64_t least_self, most_self, least_total, most_total;
};

// How much of a call's path can be trusted. Rewriting stacks can lose some of it.
enum call_detail {
	CALLS_BY_CONTEXT,
	CALLS_BY_ARC,	   // Only the last two frames.
	CALLS_BY_FUNCTION, // Only the last.
};

struct profile {
	GArray *metrics; // The first is the default.
	GArray *modules, *functions, *locations, *nodes, *threads;
	GArray *costs, *arcs;
	GArray *samples, *markers, *readings; // In any order.
	// Of `const char *`: what a reader of the figures must be told, such as that the input was
	// cut short. One sentence each.
	GArray *notes;
	GArray *spreads; // Empty for one run, and once a merged profile has been filtered.

	bool stackless;	      // Callers are known from `arcs` alone.
	const char *command;  // What was profiled.
	const char *host;     // Where.
	int64_t start_time;   // Nanoseconds since 1970; 0 if unknown.
	int64_t duration;     // Nanoseconds; 0 if unknown.
	int64_t overhead;     // Nanoseconds of CPU time in the profiler, in no cost; -1 if unknown.
	uint32_t runs;	      // How many profiles were merged into this one; at least 1.
	uint32_t call_detail; // enum call_detail.

	// Private.
	GStringChunk *strings;
	struct intern module_index, function_index, location_index, node_index, thread_index;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile); // Accepts NULL.

typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

// The profile's own copy of `text`, which dies with it. NULL gives "".
const char *profile_string(struct profile *profile, const char *text);

// Replaces the strings of `function` by the profile's own copies.
void profile_own_strings(struct profile *profile, struct function *function);

// Each returns the index of the equal entry, adding it if there is none. They intern the strings,
// and accept NULL for "". Adding invalidates pointers into that table.
uint32_t profile_add_metric(struct profile *profile, const char *name, const char *unit,
			    enum metric_kind kind);
uint32_t profile_add_module(struct profile *profile, const char *path, const char *build_id);
uint32_t profile_add_function(struct profile *profile, struct function function);
uint32_t profile_add_location(struct profile *profile, struct location location);
uint32_t profile_add_node(struct profile *profile, uint32_t parent, uint32_t location);
uint32_t profile_add_thread(struct profile *profile, struct thread thread);

// The location that stands for the whole of `function`.
uint32_t profile_function_location(struct profile *profile, uint32_t function);

// An outermost frame that stands for frames not known, with a bracketed name.
uint32_t profile_placeholder_node(struct profile *profile, const char *name);

// Empties the table of nodes, for a filter that will rebuild it. The caller owns the old one.
GArray *profile_take_nodes(struct profile *profile);

void profile_add_cost(struct profile *profile, struct cost cost);
void profile_add_note(struct profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

// PROFILE_NONE if there is no such metric.
uint32_t profile_find_metric(const struct profile *profile, const char *name);

// The metric that a user named, or the first for NULL. The error lists those that there are.
bool profile_choose_metric(const struct profile *profile, const char *name, uint32_t *metric,
			   GError **error);

// The sum of a metric's self costs, or the number of calls. 0 for PROFILE_NONE.
int64_t profile_sum(const struct profile *profile, uint32_t metric);

// Refuses a profile whose figures are so large that some sum of them could overflow.
bool profile_check_sums(const struct profile *profile, GError **error);

// Makes a function's calls a lower bound, and so any sum that they are part of.
void profile_lose_count(struct profile *profile, uint32_t function);

// Names each function by its symbol, where that is known.
void profile_use_symbols(struct profile *profile);

// By function: whether it has frames or arcs of its own, and was not only inlined. The caller
// frees it.
bool *profile_real_functions(const struct profile *profile);

// The path of a function's module, or "".
const char *profile_module_path(const struct profile *profile, uint32_t function);

#define PROFILE_ACCESSOR(kind)                                                               \
	static inline struct kind *profile_##kind(const struct profile *profile, uint32_t i) \
	{                                                                                    \
		return ARRAY_AT(struct kind, profile->kind##s, i);                           \
	}
PROFILE_ACCESSOR(metric)
PROFILE_ACCESSOR(module)
PROFILE_ACCESSOR(function)
PROFILE_ACCESSOR(location)
PROFILE_ACCESSOR(node)
PROFILE_ACCESSOR(thread)
#undef PROFILE_ACCESSOR

// The same place in the real function, into which `location`'s function may have been inlined.
static inline const struct location *profile_real_location(const struct profile *profile,
							   uint32_t location)
{
	const struct location *place = profile_location(profile, location);
	while (place->inlined_at != PROFILE_NONE)
		place = profile_location(profile, place->inlined_at);
	return place;
}

// The real function of a frame.
static inline uint32_t profile_node_function(const struct profile *profile, uint32_t node)
{
	return profile_real_location(profile, profile_node(profile, node)->location)->function;
}

// The real function of an arc's caller, or PROFILE_NONE.
static inline uint32_t profile_arc_caller(const struct profile *profile, const struct arc *arc)
{
	return arc->site == PROFILE_NONE ? PROFILE_NONE
					 : profile_real_location(profile, arc->site)->function;
}
