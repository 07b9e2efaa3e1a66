#include "symbols/dwarf_die.h"

#include "symbols/address_table.h"
#include "util/array.h"

#include <dwarf.h>

// One attribute of an abbreviation.
struct field {
	int64_t constant; // Of DW_FORM_implicit_const.
	uint16_t form;
	int8_t size;
	uint8_t attribute; // DIE_ATTRIBUTE_COUNT if it is not kept.
};

struct abbrev {
	uint64_t code;
	uint32_t tag;
	uint32_t first_field, field_count;
	// Most entries are only stepped over: by `fixed_head` bytes, and then field by field from
	// the first whose size varies.
	uint32_t fixed_head, first_varying;
	bool has_children, has_code;
};

// One allocation, with the fields after the abbreviations.
struct dwarf_abbrevs {
	size_t count;
	const struct field *fields;
	struct abbrev abbrevs[];
};

static enum die_attribute kept_as(uint64_t name)
{
	switch (name) {
	case DW_AT_name:
		return DIE_NAME;
	case DW_AT_linkage_name:
	case DW_AT_MIPS_linkage_name:
		return DIE_LINKAGE_NAME;
	case DW_AT_abstract_origin:
	case DW_AT_specification:
		return DIE_ORIGIN;
	case DW_AT_decl_file:
		return DIE_DECL_FILE;
	case DW_AT_decl_line:
		return DIE_DECL_LINE;
	case DW_AT_call_file:
		return DIE_CALL_FILE;
	case DW_AT_call_line:
		return DIE_CALL_LINE;
	case DW_AT_low_pc:
		return DIE_LOW_PC;
	case DW_AT_high_pc:
		return DIE_HIGH_PC;
	case DW_AT_ranges:
		return DIE_RANGES;
	case DW_AT_stmt_list:
		return DIE_STMT_LIST;
	case DW_AT_comp_dir:
		return DIE_COMP_DIR;
	case DW_AT_addr_base:
	case DW_AT_GNU_addr_base:
		return DIE_ADDR_BASE;
	case DW_AT_str_offsets_base:
		return DIE_STR_OFFSETS_BASE;
	case DW_AT_rnglists_base:
		return DIE_RNGLISTS_BASE;
	case DW_AT_GNU_ranges_base:
		return DIE_RANGES_BASE;
	case DW_AT_dwo_name:
	case DW_AT_GNU_dwo_name:
		return DIE_DWO_NAME;
	case DW_AT_GNU_dwo_id:
		return DIE_DWO_ID;
	default:
		return DIE_ATTRIBUTE_COUNT;
	}
}

static void read_abbrev(struct cursor *in, struct dwarf_encoding encoding, struct abbrev *abbrev,
			GArray *fields)
{
	abbrev->tag = cursor_uleb(in);
	abbrev->has_children = cursor_uint(in, 1);
	abbrev->first_field = fields->len;
	bool function =
		abbrev->tag == DW_TAG_subprogram || abbrev->tag == DW_TAG_inlined_subroutine;
	for (;;) {
		uint64_t name = cursor_uleb(in);
		struct field field = {.form = cursor_uleb(in), .attribute = kept_as(name)};
		if (!name)
			return;
		if (field.form == DW_FORM_implicit_const)
			field.constant = cursor_sleb(in);
		field.size = (int8_t)dwarf_form_size(field.form, encoding);
		g_array_append_val(fields, field);
		if (field.size != DWARF_SIZE_VARIES &&
		    abbrev->first_varying == abbrev->field_count) {
			abbrev->fixed_head += field.size;
			abbrev->first_varying++;
		}
		abbrev->field_count++;
		abbrev->has_code |= function && (name == DW_AT_high_pc || name == DW_AT_ranges);
	}
}

static struct dwarf_abbrevs *read_abbrevs(const struct dwarf_unit *unit)
{
	g_autoptr(GArray) abbrevs = g_array_sized_new(FALSE, FALSE, sizeof(struct abbrev), 128);
	g_autoptr(GArray) fields = g_array_sized_new(FALSE, FALSE, sizeof(struct field), 1024);
	struct cursor in = dwarf_file_read(unit->file, DEBUG_ABBREV, unit->abbrev_offset);
	for (uint64_t code; (code = cursor_uleb(&in));) {
		struct abbrev abbrev = {.code = code};
		read_abbrev(&in, unit->encoding, &abbrev, fields);
		g_array_append_val(abbrevs, abbrev);
	}
	address_sort(abbrevs->data, abbrevs->len, sizeof(struct abbrev));

	size_t abbrev_bytes = abbrevs->len * sizeof(struct abbrev);
	size_t field_bytes = fields->len * sizeof(struct field);
	struct dwarf_abbrevs *table = g_malloc(sizeof(*table) + abbrev_bytes + field_bytes);
	table->count = abbrevs->len;
	memcpy(table->abbrevs, abbrevs->data, abbrev_bytes);
	table->fields = memcpy(table->abbrevs + table->count, fields->data, field_bytes);
	return table;
}

static const struct dwarf_abbrevs *abbrevs_of(const struct dwarf_unit *unit)
{
	// Sizes are worked out once for a table, so units of another encoding cannot share it.
	struct dwarf_encoding encoding = unit->encoding;
	void *key = GSIZE_TO_POINTER(unit->abbrev_offset << 12 | encoding.version << 8 |
				     encoding.address_size << 4 | encoding.offset_size);
	struct dwarf_abbrevs *table = g_hash_table_lookup(unit->file->abbrev_tables, key);
	if (!table) {
		table = read_abbrevs(unit);
		g_hash_table_insert(unit->file->abbrev_tables, key, table);
	}
	return table;
}

static const struct abbrev *find_abbrev(const struct dwarf_abbrevs *table, uint64_t code)
{
	if (code - 1 < table->count && table->abbrevs[code - 1].code == code)
		return &table->abbrevs[code - 1];
	size_t rank = address_rank(table->abbrevs, table->count, sizeof(struct abbrev), code);
	return rank && table->abbrevs[rank - 1].code == code ? &table->abbrevs[rank - 1] : NULL;
}

static inline void skip_field(struct cursor *in, const struct dwarf_unit *unit,
			      const struct field *field)
{
	if (field->size != DWARF_SIZE_VARIES)
		cursor_bytes(in, field->size);
	else
		dwarf_value_read(in, field->form, unit->encoding);
}

static bool read_fields(struct cursor *in, const struct dwarf_unit *unit,
			const struct abbrev *abbrev, struct die *die)
{
	die->tag = abbrev->tag;
	die->present = 0;
	const struct field *field = unit->abbrevs->fields + abbrev->first_field;
	for (uint32_t i = 0; i < abbrev->field_count; i++, field++) {
		if (field->attribute == DIE_ATTRIBUTE_COUNT) {
			skip_field(in, unit, field);
			continue;
		}
		die->present |= 1U << field->attribute;
		die->values[field->attribute] = dwarf_value_read(in, field->form, unit->encoding);
		die->values[field->attribute].number += field->constant;
	}
	return !in->failed;
}

static struct cursor unit_cursor(const struct dwarf_unit *unit, uint64_t offset)
{
	struct cursor in = dwarf_file_read(unit->file, DEBUG_INFO, unit->offset);
	in.size = unit->end;
	cursor_bytes(&in, offset - unit->offset);
	return in;
}

static bool read_entry(const struct dwarf_unit *unit, uint64_t offset, struct die *die)
{
	struct cursor in = unit_cursor(unit, offset);
	const struct abbrev *abbrev = find_abbrev(unit->abbrevs, cursor_uleb(&in));
	die->offset = offset;
	return abbrev && read_fields(&in, unit, abbrev, die);
}

void dwarf_unit_open(struct dwarf_unit *unit)
{
	if (unit->abbrevs)
		return;
	unit->abbrevs = abbrevs_of(unit);
	unit->home = unit;
	struct die root;
	if (!read_entry(unit, unit->first_die, &root))
		root.present = 0;
	// A split unit gives no bases, as each of its tables is the only one in its section.
	uint64_t length_size = unit->encoding.offset_size == 8 ? 12 : 4;
	unit->str_offsets_base = die_number(&root, DIE_STR_OFFSETS_BASE,
					    unit->encoding.version >= 5 ? length_size + 4 : 0);
	unit->rnglists_base = die_number(&root, DIE_RNGLISTS_BASE, length_size + 8);
	unit->addr_base = die_number(&root, DIE_ADDR_BASE, 0);
	unit->ranges_base = die_number(&root, DIE_RANGES_BASE, 0);
	unit->line_offset = die_number(&root, DIE_STMT_LIST, UINT64_MAX);
	unit->split_id = die_number(&root, DIE_DWO_ID, unit->split_id);
	unit->folder = die_string(unit, &root, DIE_COMP_DIR);
	if (die_value(&root, DIE_LOW_PC))
		unit->base_address = dwarf_value_address(unit, &root.values[DIE_LOW_PC]);
}

bool die_read(struct dwarf_unit *unit, uint64_t offset, struct die *die)
{
	dwarf_unit_open(unit);
	return read_entry(unit, offset, die);
}

struct dwarf_unit *dwarf_unit_open_split(struct dwarf_unit *unit)
{
	struct die root;
	const char *name = die_read(unit, unit->first_die, &root)
				   ? die_string(unit, &root, DIE_DWO_NAME)
				   : NULL;
	if (!name)
		return NULL;
	g_autofree char *path = unit->folder && !g_path_is_absolute(name)
					? g_build_filename(unit->folder, name, NULL)
					: g_strdup(name);
	struct dwarf_file *file = dwarf_file_open_split(unit->file, path);
	if (!file)
		return NULL;
	GArray *parts = dwarf_file_units(file);
	ARRAY_EACH(struct dwarf_unit, part, parts) {
		dwarf_unit_open(part);
		if (part->split_id == unit->split_id) {
			part->home = unit;
			return part;
		}
	}
	dwarf_file_free(file);
	return NULL;
}

struct die_walk die_walk_begin(struct dwarf_unit *unit)
{
	dwarf_unit_open(unit);
	return (struct die_walk){.unit = unit, .in = unit_cursor(unit, unit->first_die)};
}

// No subtree can be passed over: the code of lambdas and of Rust's methods lies inside types.
bool die_walk_next_function(struct die_walk *walk, struct die *die)
{
	const struct dwarf_unit *unit = walk->unit;
	struct cursor *in = &walk->in;
	walk->shallowest = walk->next_depth;
	while (cursor_left(in)) {
		uint64_t offset = in->pos, code = cursor_uleb(in);
		if (!code) {
			walk->next_depth -= walk->next_depth > 0;
			walk->shallowest = MIN(walk->shallowest, walk->next_depth);
			continue;
		}
		const struct abbrev *abbrev = find_abbrev(unit->abbrevs, code);
		if (!abbrev)
			return false;
		walk->depth = walk->next_depth;
		walk->next_depth += abbrev->has_children;
		if (abbrev->has_code) {
			die->offset = offset;
			return read_fields(in, unit, abbrev, die);
		}
		cursor_bytes(in, abbrev->fixed_head);
		for (uint32_t i = abbrev->first_varying; i < abbrev->field_count; i++)
			skip_field(in, unit, &unit->abbrevs->fields[abbrev->first_field + i]);
	}
	return false;
}
