// Divides a binary's code into functions, by its symbols and its unwind entries.
#pragma once

#include "patch/layout.h"
#include "symbols/symtab.h"
#include "util/array.h"

#define NO_RANGE UINT32_MAX

// A function, or a piece of one that lies apart, such as `f.cold`. Positions are offsets from the
// layout's `low`, here and throughout the planner.
struct code_range {
	uint32_t start, end;
	uint32_t owner;	    // The function's range, which is usually this one.
	uint32_t cfi;	    // The offset of its unwind entry, or UINT32_MAX.
	const char *symbol; // NULL if it has none.
	bool plt;
};

struct code_map {
	const struct layout *layout;
	GArray *ranges; // Sorted, and not overlapping.
};

// Borrows both. Never NULL.
struct code_map *code_map_new(const struct layout *layout, const struct symtab *symtab);
void code_map_free(struct code_map *map); // Accepts NULL.

static inline struct code_range *code_map_range(const struct code_map *map, uint32_t index)
{
	return ARRAY_AT(struct code_range, map->ranges, index);
}

// The index of the range that covers `at`, or NO_RANGE.
uint32_t code_map_find(const struct code_map *map, uint64_t at);

// The range's code. There are always `end - start` bytes.
const uint8_t *code_map_bytes(const struct code_map *map, const struct code_range *range);

// Gives the unwind rules of one range, at rising positions.
struct rule_reader {
	const struct code_map *map;
	const struct code_range *range;
	bool started, has_cfi;
	struct cfi_walk walk;
	struct frame_guess *guesses;
};

// Reads nothing until the first rule is asked for.
void rule_reader_init(struct rule_reader *reader, const struct code_map *map,
		      const struct code_range *range);
struct frame_rule rule_reader_at(struct rule_reader *reader, uint32_t at);
void rule_reader_clear(struct rule_reader *reader);

// One rule.
struct frame_rule code_map_rule(const struct code_map *map, const struct code_range *range,
				uint32_t at);
