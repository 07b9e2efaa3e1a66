// Decides how each call in a binary is to be counted. A plan holds for every process that loads it.
//
// A call or tail call whose callee is known is retargeted to a stub of its own. Every other way in
// is caught at the function's entry, whose first instructions move to a *window*. Windows also
// take the place of jumps that are too short to retarget.
#pragma once

#include "agent/abi.h"
#include "patch/code_map.h"

struct plan_options {
	bool traps;	    // Whether int3 may be used, which needs the supervisor to stay.
	const bool *wanted; // For each range, whether to count it.
};

// What is known about each byte of code.
enum mark {
	MARK_INSTRUCTION = 1, // One starts here.
	MARK_TARGET = 2,      // Of a direct jump in its own function.
	MARK_PINNED = 4,      // Reached in a way that cannot be retargeted.
	MARK_FREE = 8,	      // Never run.
	MARK_USED = 16,	      // Part of a window or an island.
	MARK_FUNCTION = 32,   // A range starts here.
	MARK_WINDOW = 64,     // A window does.
	MARK_FROZEN = 128,    // It decodes, but may be data.
};

// How the program gets from a window's old place to its copy.
enum link {
	LINK_JUMP,
	LINK_CALL,   // It ends with a call, whose return address must be pushed by a real one.
	LINK_ISLAND, // By a short jump to a long one in free bytes nearby.
	LINK_PUN,    // The same in one byte, with the next window's opcode as the distance.
	LINK_TRAP,
	LINK_NONE, // The window was given up.
};

struct window {
	uint32_t start, end;
	uint32_t island;
	uint32_t function;
	uint8_t link;	    // enum link
	bool entry;	    // Coming in at `start` is a call.
	bool falls_through; // To `end`.
	bool calls;
};

#define NO_WINDOW UINT32_MAX

// One for each range. Only those of owners matter.
struct function_plan {
	const char *uncounted; // Why, for a function that was wanted. Otherwise NULL.
	uint32_t window;       // At its entry.
	uint32_t first_cell;   // In `cell_sites`.
	bool opaque;	       // It may jump to any of its own instructions,
	bool frameless;	       // even with its frame empty.
	bool has_sites;
};

// The instruction behind a struct site.
struct site_plan {
	uint32_t start;
	uint32_t target; // Of a direct one.
	bool direct;
	bool marked; // It is a jump that leaves a mark for the entry hook.
};

// A jump to its own function's first bytes, which is no call.
struct loop {
	uint32_t function, start, target;
};

struct plan {
	const struct code_map *map;
	uint32_t size;
	uint8_t *code, *marks;		  // `size` bytes of each.
	struct agent_function *functions; // One for each range, as are `details`.
	struct function_plan *details;
	GArray *sites, *site_plans; // In step, and sorted.
	GArray *loops;		    // Sorted by function.
	GArray *windows;
	uint32_t *blocks;     // For each block of code, the first range that ends after its start.
	uint32_t *cell_sites; // The site of each cell of each function's row, or UINT32_MAX.
	const char *refusal;  // Why the binary must not be patched at all, or NULL.
	bool uses_gs;	      // Then nothing else in its process may be, either.
};

// Borrows `map`. Never NULL.
struct plan *plan_new(const struct code_map *map, const struct plan_options *options);
void plan_free(struct plan *plan); // Accepts NULL.

// The range that covers `at`, as code_map_find gives it, but faster.
uint32_t plan_range_at(const struct plan *plan, uint64_t at);

// The site whose instruction covers `at`, or NULL.
const struct site *plan_site_at(const struct plan *plan, uint32_t at);

static inline struct site_plan *plan_site_details(const struct plan *plan, const struct site *site)
{
	return ARRAY_AT(struct site_plan, plan->site_plans,
			site - (struct site *)plan->sites->data);
}

// The planner's passes.

// Stops counting `function`. `reason` is NULL where users would not expect it to be counted.
void plan_give_up(struct plan *plan, uint32_t function, const char *reason);

// pointers.c: pins all code whose address is in the binary's data or its exports. Returns the
// likely target of each relocated word that points at code, by the word's link-time address.
GHashTable *pin_pointers(struct plan *plan);

// x86_64/scan.c: decodes everything, and finds the sites, the loops and the marks.
void scan_code(struct plan *plan, GHashTable *pointers);

// x86_64/windows.c. `thorough` tries all that costs time at run time, too.
bool place_entry(struct plan *plan, uint32_t function, bool thorough, bool traps);
// Sees to it that the jump at `start` can be retargeted.
bool place_jump(struct plan *plan, uint32_t function, uint32_t start, bool traps);
