// A unit's line table: its list of source files, and the line of each address.
#pragma once

#include "symbols/dwarf_file.h"

struct line_table;

struct line_row {
	uint64_t address; // It holds up to the address of the row after it, which always exists.
	uint32_t file, line;
};

// Reads only the header. Never NULL: a unit with no table gets an empty one.
struct line_table *line_table_new(struct dwarf_unit *unit);
void line_table_free(struct line_table *table); // Accepts NULL.

// The path of a file, by the number that rows and entries give. NULL if there is none. The table
// owns it.
const char *line_table_file(struct line_table *table, uint64_t number);

// The row in force at `address`, or NULL. An optimiser gives several rows one address, and the
// last one describes the instruction. The first call decodes the rows.
const struct line_row *line_table_find(struct line_table *table, uint64_t address);
// The first address after `address` that has another row, or UINT64_MAX.
uint64_t line_table_next_change(struct line_table *table, uint64_t address);

// The first of the rows that share `row`'s address. Where a function starts, it is that function's
// own line, while the last may belong to something that was inlined.
const struct line_row *line_table_first_at(const struct line_table *table,
					   const struct line_row *row);
