#include "patch/code_map.h"

#include "patch/x86_64/decode.h"
#include "patch/x86_64/frame_guess.h"

#include <stdlib.h>

struct unwind_entry {
	uint32_t start, end, offset;
	uint32_t previous_start; // Of the entry before it in the file.
};

// Both struct unwind_entry and struct code_range begin with their start.
static int by_start(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static GArray *read_unwind_entries(const struct layout *layout)
{
	GArray *entries = ARRAY_NEW(struct unwind_entry);
	struct cfi_entry cfi;
	uint32_t previous = 0;
	for (size_t offset = 0, at; cfi_next_entry(&layout->eh_frame, &offset, &at, &cfi);) {
		if (cfi.start < layout->low || cfi.end > layout->high || cfi.start >= cfi.end)
			continue;
		struct unwind_entry entry = {cfi.start - layout->low, cfi.end - layout->low, at,
					     previous};
		previous = entry.start;
		g_array_append_val(entries, entry);
	}
	g_array_sort(entries, by_start);
	return entries;
}

// Until link_owners has run, `owner` holds the owner's start.
static void add_range(struct code_map *map, struct code_range range)
{
	struct code_range *last =
		map->ranges->len ? code_map_range(map, map->ranges->len - 1) : NULL;
	if (last && last->end > range.start) {
		if (!range.symbol) // A second unwind entry inside a function.
			range.owner = last->owner;
		range.end = MAX(range.end, range.symbol ? range.end : last->end);
		last->end = range.start;
	}
	uint64_t room = layout_bytes(map->layout, map->layout->low + range.start).size;
	range.end = MIN(range.end, range.start + room);
	if (range.end > range.start)
		g_array_append_val(map->ranges, range);
}

static uint32_t symbol_end(const struct layout *layout, const struct symbol *symbol,
			   const struct unwind_entry *entry)
{
	uint64_t end = layout->high;
	const struct elf_section *section;
	if (symbol->size)
		end = symbol->address + symbol->size;
	else if (entry)
		end = layout->low + entry->end;
	else if ((section = elf_file_code_at(layout->file, symbol->address)))
		end = section->address + section->size;
	return CLAMP(end, symbol->address, layout->high) - layout->low;
}

static void merge_sources(struct code_map *map, const struct symtab *symtab, const GArray *entries)
{
	const struct layout *layout = map->layout;
	uint32_t next = 0;
	for (size_t i = 0; i <= symtab->count; i++) {
		const struct symbol *symbol = i < symtab->count ? &symtab->symbols[i] : NULL;
		if (symbol && (symbol->address < layout->low || symbol->address >= layout->high))
			continue;
		uint32_t start = symbol ? symbol->address - layout->low : UINT32_MAX;
		const struct unwind_entry *entry;
		for (; next < entries->len; next++) {
			entry = ARRAY_AT(struct unwind_entry, entries, next);
			if (entry->start > start)
				break;
			if (entry->start < start && (!next || entry[-1].start != entry->start))
				add_range(map, (struct code_range){entry->start, entry->end,
								   entry->start, entry->offset});
		}
		if (!symbol)
			break;
		entry = next ? ARRAY_AT(struct unwind_entry, entries, next - 1) : NULL;
		if (entry && entry->end <= start)
			entry = NULL;
		add_range(map,
			  (struct code_range){start, symbol_end(layout, symbol, entry),
					      symtab->symbols[symbol->owner].address - layout->low,
					      entry ? entry->offset : UINT32_MAX, symbol->name});
	}
}

// Marks the PLT, and gives it a range where the linker wrote no unwind entry.
static void add_plts(struct code_map *map)
{
	const struct layout *layout = map->layout;
	for (size_t i = 0; i < layout->file->section_count; i++) {
		const struct elf_section *section = &layout->file->sections[i];
		if (!(section->flags & SHF_EXECINSTR) || !section->size ||
		    layout_bytes(layout, section->address).size < section->size ||
		    !(g_str_has_prefix(section->name, ".plt") ||
		      g_str_equal(section->name, ".iplt")))
			continue;
		uint32_t start = section->address - layout->low, end = start + section->size;
		uint32_t at = 0;
		while (at < map->ranges->len && code_map_range(map, at)->end <= start)
			at++;
		if (at == map->ranges->len || code_map_range(map, at)->start >= end) {
			struct code_range whole = {start, end, start, UINT32_MAX};
			g_array_insert_val(map->ranges, at, whole);
		}
		for (; at < map->ranges->len && code_map_range(map, at)->start < end; at++)
			code_map_range(map, at)->plt = true;
	}
}

// Whether `function` jumps to `piece` as no tail call would: on a condition, or with values below
// the stack pointer.
static bool jumps_as_to_itself(const struct code_map *map, const struct code_range *function,
			       const struct code_range *piece)
{
	const uint8_t *code = code_map_bytes(map, function);
	uint32_t size = function->end - function->start;
	bool jumps = false, red_zone = false;
	struct insn insn;
	for (uint32_t at = 0; at < size && decode(code + at, size - at, &insn); at += insn.length) {
		red_zone |= insn.displacement < 0 && insn_base(&insn, code + at) == REG_SP;
		int64_t target = function->start + at + insn.length + insn.immediate;
		if (!insn.branches || target < piece->start || target >= piece->end)
			continue;
		if (insn.flow == FLOW_BRANCH)
			return true;
		jumps |= insn.flow == FLOW_JUMP;
	}
	return jumps && red_zone;
}

// In stripped code a function's cold part has no name to tell it by. But gcc writes its unwind
// entry straight after the function's, and the linker puts its code before all hot code.
static void find_cold_parts(struct code_map *map, const GArray *entries)
{
	ARRAY_EACH(const struct unwind_entry, entry, entries) {
		if (entry->previous_start <= entry->start)
			continue;
		uint32_t index = code_map_find(map, entry->start);
		uint32_t before = code_map_find(map, entry->previous_start);
		if (index == NO_RANGE || before == NO_RANGE)
			continue;
		struct code_range *piece = code_map_range(map, index);
		const struct code_range *function = code_map_range(map, before);
		if (piece->symbol || piece->plt || function->plt)
			continue;
		struct frame_rule rule = code_map_rule(map, piece, piece->start);
		if (rule.kind != FRAME_ROOT &&
		    (!frame_is_empty(&rule) || jumps_as_to_itself(map, function, piece)))
			piece->owner = function->start;
	}
}

static void link_owners(struct code_map *map)
{
	for (uint32_t i = 0; i < map->ranges->len; i++) {
		struct code_range *range = code_map_range(map, i);
		uint32_t owner =
			range->owner == range->start ? i : code_map_find(map, range->owner);
		range->owner = owner == NO_RANGE ? i : owner;
	}
	// An owner that is itself a piece would make a chain.
	for (uint32_t i = 0; i < map->ranges->len; i++) {
		struct code_range *range = code_map_range(map, i);
		if (code_map_range(map, range->owner)->owner != range->owner)
			range->owner = i;
	}
}

struct code_map *code_map_new(const struct layout *layout, const struct symtab *symtab)
{
	struct code_map *map = g_new(struct code_map, 1);
	*map = (struct code_map){layout, ARRAY_NEW(struct code_range)};
	g_autoptr(GArray) entries = read_unwind_entries(layout);
	merge_sources(map, symtab, entries);
	add_plts(map);
	find_cold_parts(map, entries);
	link_owners(map);
	return map;
}

void code_map_free(struct code_map *map)
{
	if (map)
		g_array_unref(map->ranges);
	g_free(map);
}

uint32_t code_map_find(const struct code_map *map, uint64_t at)
{
	const struct code_range *ranges = code_map_range(map, 0);
	uint32_t low = 0;
	if (!map->ranges->len)
		return NO_RANGE;
	for (uint32_t left = map->ranges->len; left > 1; left -= left / 2)
		low += ranges[low + left / 2].start <= at ? left / 2 : 0;
	return ranges[low].start <= at && at < ranges[low].end ? low : NO_RANGE;
}

const uint8_t *code_map_bytes(const struct code_map *map, const struct code_range *range)
{
	return layout_bytes(map->layout, map->layout->low + range->start).data;
}

void rule_reader_init(struct rule_reader *reader, const struct code_map *map,
		      const struct code_range *range)
{
	reader->map = map;
	reader->range = range;
	reader->started = reader->has_cfi = false;
	reader->guesses = NULL;
}

static void start_reading(struct rule_reader *reader)
{
	const struct code_range *range = reader->range;
	size_t offset = range->cfi, found_at;
	struct cfi_entry entry;
	reader->started = true;
	reader->has_cfi = range->cfi != UINT32_MAX && cfi_next_entry(&reader->map->layout->eh_frame,
								     &offset, &found_at, &entry);
	if (reader->has_cfi)
		cfi_start(&reader->walk, &entry);
	else if (code_map_range(reader->map, 0) + range->owner == range)
		reader->guesses =
			guess_frames(code_map_bytes(reader->map, range), range->end - range->start);
}

struct frame_rule rule_reader_at(struct rule_reader *reader, uint32_t at)
{
	if (!reader->started)
		start_reading(reader);
	uint64_t address = reader->map->layout->low + at;
	if (reader->has_cfi && address < reader->walk.entry.end)
		return cfi_rule_at(&reader->walk, address);
	if (reader->guesses)
		return reader->guesses[at - reader->range->start].rule;
	return (struct frame_rule){.kind = FRAME_UNKNOWN};
}

void rule_reader_clear(struct rule_reader *reader)
{
	g_free(reader->guesses);
}

struct frame_rule code_map_rule(const struct code_map *map, const struct code_range *range,
				uint32_t at)
{
	struct rule_reader reader;
	rule_reader_init(&reader, map, range);
	struct frame_rule rule = rule_reader_at(&reader, at);
	rule_reader_clear(&reader);
	return rule;
}
