// The functions of one unit, real and inlined, by address.
#pragma once

#include "symbols/dwarf_file.h"

#define SCOPE_NONE UINT32_MAX

// What an entry and its origins say of a function.
struct declaration {
	const char *symbol; // NULL until it has been looked up.
	const char *file;
	uint32_t line;
};

struct scope {
	uint64_t die;
	uint32_t depth;	 // Of the entry.
	uint32_t caller; // The scope that it is inlined in, or SCOPE_NONE for a real function.
	uint32_t call_file, call_line;
	struct declaration declaration; // The user's to fill.
};

struct scope_index {
	GArray *scopes;
	GArray *segments; // Private.
};

void scope_index_build(struct scope_index *index, struct dwarf_unit *unit);
void scope_index_clear(struct scope_index *index); // Accepts one that is all zero.

// The index of the innermost scope at `address`, or SCOPE_NONE.
uint32_t scope_index_find(const struct scope_index *index, uint64_t address);
// The first address after `address` that may have another, or UINT64_MAX.
uint64_t scope_index_next_change(const struct scope_index *index, uint64_t address);
