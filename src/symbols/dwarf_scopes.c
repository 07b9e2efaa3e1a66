#include "symbols/dwarf_scopes.h"

#include "symbols/address_table.h"
#include "symbols/dwarf_ranges.h"
#include "util/array.h"

#include <dwarf.h>

// The innermost scope from `start` up to the next segment.
struct segment {
	uint64_t start;
	uint32_t scope;
};

static void read_scopes(struct dwarf_unit *unit, GArray *scopes, GArray *ranges)
{
	// The scopes around the current entry. Functions nest too, in GNU C and in Fortran.
	g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	struct die_walk walk = die_walk_begin(unit);
	for (struct die die; die_walk_next_function(&walk, &die);) {
		uint32_t outer = SCOPE_NONE, depth = open->len;
		for (; depth; depth--) {
			outer = g_array_index(open, uint32_t, depth - 1);
			if (ARRAY_AT(struct scope, scopes, outer)->depth < walk.shallowest)
				break;
		}
		g_array_set_size(open, depth);

		bool inlined = die.tag == DW_TAG_inlined_subroutine;
		if (inlined && !depth) // The linker dropped the function that held it.
			continue;
		uint32_t index = scopes->len, range_count = ranges->len;
		dwarf_ranges_of_die(unit, &die, index, ranges);
		if (!inlined && ranges->len == range_count)
			continue;
		struct scope scope = {
			.die = die.offset,
			.depth = walk.depth,
			.caller = inlined ? outer : SCOPE_NONE,
			.call_file = die_number(&die, DIE_CALL_FILE, UINT32_MAX),
			.call_line = die_number(&die, DIE_CALL_LINE, 0),
		};
		g_array_append_val(scopes, scope);
		g_array_append_val(open, index);
	}
}

// Turns sorted, nested ranges into segments, of which there are at most two for each. A scope comes
// after those around it, so the highest that covers an address is the innermost.
static size_t flatten(const struct code_range *ranges, size_t count, struct segment *segments)
{
	g_autofree const struct code_range **active = g_new(const struct code_range *, count);
	size_t depth = 0, made = 0;
	for (size_t next = 0; next < count || depth;) {
		uint64_t at = depth ? active[depth - 1]->end : UINT64_MAX;
		if (next < count)
			at = MIN(at, ranges[next].start);
		while (depth && active[depth - 1]->end <= at)
			depth--;
		for (; next < count && ranges[next].start == at; next++) {
			size_t place = depth++;
			for (; place && active[place - 1]->owner > ranges[next].owner; place--)
				active[place] = active[place - 1];
			active[place] = &ranges[next];
		}
		segments[made++] =
			(struct segment){at, depth ? active[depth - 1]->owner : SCOPE_NONE};
	}
	return made;
}

void scope_index_build(struct scope_index *index, struct dwarf_unit *unit)
{
	index->scopes = g_array_new(FALSE, FALSE, sizeof(struct scope));
	g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct code_range));
	read_scopes(unit, index->scopes, ranges);
	address_sort(ranges->data, ranges->len, sizeof(struct code_range));

	index->segments = g_array_sized_new(FALSE, FALSE, sizeof(struct segment), 2 * ranges->len);
	size_t count = flatten((void *)ranges->data, ranges->len, (void *)index->segments->data);
	g_array_set_size(index->segments, count);
}

void scope_index_clear(struct scope_index *index)
{
	g_clear_pointer(&index->scopes, g_array_unref);
	g_clear_pointer(&index->segments, g_array_unref);
}

uint32_t scope_index_find(const struct scope_index *index, uint64_t address)
{
	const struct segment *segment = address_find(index->segments, sizeof(*segment), address);
	return segment ? segment->scope : SCOPE_NONE;
}

uint64_t scope_index_next_change(const struct scope_index *index, uint64_t address)
{
	return address_next(index->segments, sizeof(struct segment), address);
}
