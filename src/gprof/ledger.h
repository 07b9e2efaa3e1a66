// What gprof's reports are made from: the samples of each function or line, and the calls between.
#pragma once

#include "gprof/program.h"

#include <string.h>

// A function, or in line mode a run of its code that has one line.
struct entry {
	const char *symbol; // In line mode, that of the innermost inlined function.
	const char *file;   // NULL if unknown. Ask through ledger_locate.
	uint64_t address;
	double samples;
	uint32_t line;
	uint32_t head; // The entry at the start of its function, which takes the calls.
	bool is_static, is_placeholder, located;
};

struct link {
	uint32_t caller, callee; // Entries. Each pair has one link, in the order first seen.
	uint64_t count;
	// In a measured ledger, the samples under these calls, and those of them in the callee
	// itself: negative if that is not known.
	double total, self;
};

struct block {
	uint64_t address, count;
	uint32_t entry;
};

struct ledger {
	GArray *entries; // Functions by address, then lines, then code that has no name.
	GArray *links;
	GArray *blocks; // By address.
	bool by_line;
	bool measured; // Time need not be shared out by count.
	bool has_samples, has_links;
	double rate; // Samples per unit.
	const char *unit;
	char unit_letter;
	uint64_t bin_size; // In bytes.

	// Private.
	struct source_map *map;
	struct intern link_index;
};

enum ledger_grain {
	GRAIN_FUNCTION,
	GRAIN_LINE,
	GRAIN_FRAMES, // Also splits a line where it was inlined in more than one place.
};

struct ledger_options {
	enum ledger_grain grain;
	// What is dropped goes to the routine before it.
	bool drop_statics, drop_labels;
	bool scan_calls; // Link every direct call in the code, made or not.
};

// Each borrows from its arguments.
struct ledger *ledger_from_gmon(const struct gmon *gmon, const struct program *program,
				const struct ledger_options *options);
struct ledger *ledger_from_profile(const struct profile *profile, bool by_line);

// A copy in which each function's head has all of its samples and makes all of its calls.
struct ledger *ledger_by_function(const struct ledger *ledger);

struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger); // Accepts NULL.

typedef struct ledger Ledger;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_free)

// PROFILE_NONE as `entry.head` makes it its own.
uint32_t ledger_add_entry(struct ledger *ledger, struct entry entry);
// Valid until the next is added.
struct link *ledger_link(struct ledger *ledger, uint32_t caller, uint32_t callee);

// The entry, with its file and line filled in. Most reports need few, so they are read on demand.
const struct entry *ledger_locate(const struct ledger *ledger, uint32_t i);

static inline struct entry *ledger_entry(const struct ledger *ledger, uint32_t i)
{
	return ARRAY_AT(struct entry, ledger->entries, i);
}

// By symbol, and then by address.
static inline int entry_compare(const struct entry *a, const struct entry *b)
{
	return (a->symbol == b->symbol ? 0 : strcmp(a->symbol, b->symbol))
		       ?: COMPARE(a->address, b->address);
}

// Whether it is the C library's own counting of calls.
bool entry_is_profiler(const struct entry *entry);
