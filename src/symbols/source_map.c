#include "symbols/source_map.h"

#include "symbols/address_table.h"
#include "symbols/dwarf_lines.h"
#include "symbols/dwarf_ranges.h"
#include "symbols/dwarf_scopes.h"
#include "util/array.h"

// Real chains have three links: a clone, its abstract function, and the declaration in a class.
#define LONGEST_ORIGIN_CHAIN 16

// What has been decoded of a unit.
struct decoded_unit {
	struct dwarf_unit *unit;
	struct dwarf_unit *split; // Holds the entries, if they are in a .dwo file.
	struct line_table *lines;
	struct scope_index index; // Empty until it is needed.
};

struct source_map {
	struct dwarf_file *dwarf;
	GArray *unit_ranges; // NULL until it is needed.
	GHashTable *decoded; // By struct dwarf_unit, of any file.
	GArray *frames;
};

static void decoded_unit_free(void *data)
{
	struct decoded_unit *decoded = data;
	scope_index_clear(&decoded->index);
	line_table_free(decoded->lines);
	if (decoded->split)
		dwarf_file_free(decoded->split->file);
	g_free(decoded);
}

struct source_map *source_map_new(const struct elf_file *file, const struct elf_file *debug)
{
	struct source_map *map = g_new0(struct source_map, 1);
	map->dwarf = dwarf_file_new(debug && elf_file_section(debug, ".debug_info") ? debug : file);
	map->decoded = g_hash_table_new_full(NULL, NULL, NULL, decoded_unit_free);
	map->frames = g_array_new(FALSE, FALSE, sizeof(struct source_frame));
	return map;
}

void source_map_free(struct source_map *map)
{
	if (!map)
		return;
	g_hash_table_unref(map->decoded);
	g_clear_pointer(&map->unit_ranges, g_array_unref);
	g_array_unref(map->frames);
	dwarf_file_free(map->dwarf);
	g_free(map);
}

static struct decoded_unit *decode(struct source_map *map, struct dwarf_unit *unit)
{
	struct decoded_unit *decoded = g_hash_table_lookup(map->decoded, unit);
	if (!decoded) {
		decoded = g_new0(struct decoded_unit, 1);
		decoded->unit = unit;
		decoded->lines = line_table_new(unit);
		g_hash_table_insert(map->decoded, unit, decoded);
	}
	return decoded;
}

static struct decoded_unit *unit_at(struct source_map *map, uint64_t address)
{
	if (!map->unit_ranges)
		map->unit_ranges = dwarf_ranges_of_units(map->dwarf);
	const struct code_range *range = address_find(map->unit_ranges, sizeof(*range), address);
	if (!range || address >= range->end)
		return NULL;
	return decode(map, ARRAY_AT(struct dwarf_unit, dwarf_file_units(map->dwarf), range->owner));
}

static struct dwarf_unit *entries_of(const struct decoded_unit *decoded)
{
	return decoded->split ? decoded->split : decoded->unit;
}

static struct scope *scope_numbered(const struct decoded_unit *decoded, uint32_t number)
{
	return number == SCOPE_NONE ? NULL : ARRAY_AT(struct scope, decoded->index.scopes, number);
}

static const struct scope_index *scopes_of(struct decoded_unit *decoded)
{
	if (!decoded->index.scopes) {
		decoded->split = dwarf_unit_open_split(decoded->unit);
		scope_index_build(&decoded->index, entries_of(decoded));
	}
	return &decoded->index;
}

static struct scope *innermost_scope(struct decoded_unit *decoded, uint64_t address)
{
	return scope_numbered(decoded, scope_index_find(scopes_of(decoded), address));
}

// Each fact comes from the first entry on the chain of origins that has it. With LTO or dwz the
// chain leaves the unit, and a file's number counts in the unit where it stands.
static struct declaration read_declaration(struct source_map *map, struct dwarf_unit *unit,
					   uint64_t offset)
{
	struct declaration found = {0};
	const char *name = NULL;
	struct die die;
	for (int i = 0; i < LONGEST_ORIGIN_CHAIN && unit && die_read(unit, offset, &die); i++) {
		if (!found.symbol)
			found.symbol = die_string(unit, &die, DIE_LINKAGE_NAME);
		if (!name)
			name = die_string(unit, &die, DIE_NAME);
		if (!found.line)
			found.line = die_number(&die, DIE_DECL_LINE, 0);
		const struct dwarf_value *file = die_value(&die, DIE_DECL_FILE);
		if (!found.file && file)
			found.file = line_table_file(decode(map, unit->home)->lines, file->number);
		const struct dwarf_value *origin = die_value(&die, DIE_ORIGIN);
		unit = origin ? dwarf_value_target(unit, origin, &offset) : NULL;
	}
	if (!found.symbol)
		found.symbol = name ? name : "";
	return found;
}

static const struct declaration *
declaration_of(struct source_map *map, const struct decoded_unit *decoded, struct scope *scope)
{
	if (!scope->declaration.symbol)
		scope->declaration = read_declaration(map, entries_of(decoded), scope->die);
	return &scope->declaration;
}

size_t source_map_lookup(struct source_map *map, uint64_t address,
			 const struct source_frame **frames)
{
	g_array_set_size(map->frames, 0);
	struct source_frame frame = {0};
	struct decoded_unit *decoded = unit_at(map, address);
	const struct line_row *row = decoded ? line_table_find(decoded->lines, address) : NULL;
	if (row) {
		frame.file = line_table_file(decoded->lines, row->file);
		frame.line = row->line;
	}
	for (struct scope *scope = decoded ? innermost_scope(decoded, address) : NULL;
	     scope && scope->caller != SCOPE_NONE; scope = scope_numbered(decoded, scope->caller)) {
		const struct declaration *declaration = declaration_of(map, decoded, scope);
		frame.symbol = declaration->symbol;
		frame.decl_file = declaration->file;
		frame.decl_line = declaration->line;
		g_array_append_val(map->frames, frame);
		frame = (struct source_frame){
			.file = line_table_file(decoded->lines, scope->call_file),
			.line = scope->call_line,
		};
	}
	g_array_append_val(map->frames, frame);
	*frames = ARRAY_AT(struct source_frame, map->frames, 0);
	return map->frames->len;
}

uint64_t source_map_next_change(struct source_map *map, uint64_t address)
{
	struct decoded_unit *decoded = unit_at(map, address);
	if (!decoded)
		return address_next(map->unit_ranges, sizeof(struct code_range), address);
	const struct code_range *range = address_find(map->unit_ranges, sizeof(*range), address);
	uint64_t row_end = line_table_next_change(decoded->lines, address);
	uint64_t scope_end = scope_index_next_change(scopes_of(decoded), address);
	return MIN(range->end, MIN(row_end, scope_end));
}

// The line at which code starts, which for a function is its own and not that of an inlined one.
static struct declaration opening_line(struct decoded_unit *decoded, uint64_t address)
{
	const struct line_row *row = line_table_find(decoded->lines, address);
	if (!row)
		return (struct declaration){0};
	if (row->address == address)
		row = line_table_first_at(decoded->lines, row);
	return (struct declaration){.file = line_table_file(decoded->lines, row->file),
				    .line = row->line};
}

bool source_map_function(struct source_map *map, uint64_t address, const char **file,
			 uint32_t *line)
{
	struct decoded_unit *decoded = unit_at(map, address);
	if (!decoded)
		return false;
	struct declaration found = opening_line(decoded, address);
	const char *body_file = found.file;
	struct scope *scope = innermost_scope(decoded, address);
	for (; scope && scope->caller != SCOPE_NONE; scope = scope_numbered(decoded, scope->caller))
		body_file = line_table_file(decoded->lines, scope->call_file);
	// Assembly and lambdas have no declaration, and gcc sometimes gives that of a header's
	// prototype.
	const struct declaration *declared = scope ? declaration_of(map, decoded, scope) : NULL;
	bool opens_body = found.line && found.file && !g_strcmp0(found.file, body_file);
	if (declared && declared->file && declared->line &&
	    (!opens_body || g_str_equal(declared->file, body_file)))
		found = *declared;
	if (!found.file)
		return false;
	*file = found.file;
	*line = found.line;
	return true;
}
