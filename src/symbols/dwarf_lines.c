#include "symbols/dwarf_lines.h"

#include "symbols/address_table.h"
#include "symbols/dwarf_die.h"
#include "util/array.h"

#include <dwarf.h>

// A folder or file of the header.
struct path_entry {
	const char *name;
	uint64_t folder;
	char *path; // Made on first use.
};

// Rows with ascending addresses. The last only marks the end.
struct sequence {
	uint64_t start;
	size_t first, count;
};

struct line_table {
	const struct dwarf_unit *unit;
	GArray *folders, *files; // Of struct path_entry, by number.

	struct cursor program;
	const uint8_t *operand_counts;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;

	GArray *sequences; // NULL until the rows are decoded.
	struct line_row *rows;
	size_t row_count, row_capacity;
};

// Before DWARF 5, where entry 0 is implied.
static void read_plain_entries(struct cursor *in, GArray *entries, const char *first, bool files)
{
	struct path_entry entry = {.name = first};
	do {
		g_array_append_val(entries, entry);
		entry.name = cursor_string(in);
		if (files && *entry.name) {
			entry.folder = cursor_uleb(in);
			cursor_uleb(in); // Its time and size.
			cursor_uleb(in);
		}
	} while (*entry.name);
}

static void read_described_entries(struct cursor *in, GArray *entries,
				   const struct dwarf_unit *unit, struct dwarf_encoding encoding)
{
	size_t column_count = cursor_uint(in, 1);
	struct cursor columns = *in;
	for (size_t i = 0; i < 2 * column_count; i++)
		cursor_uleb(in);
	uint64_t count = cursor_uleb(in);
	if (count > cursor_left(in))
		in->failed = true;
	for (; count && !in->failed; count--) {
		struct path_entry entry = {0};
		struct cursor column = columns;
		for (size_t i = 0; i < column_count; i++) {
			uint64_t content = cursor_uleb(&column);
			struct dwarf_value value =
				dwarf_value_read(in, cursor_uleb(&column), encoding);
			if (content == DW_LNCT_path)
				entry.name = dwarf_value_string(unit, &value);
			else if (content == DW_LNCT_directory_index)
				entry.folder = value.number;
		}
		g_array_append_val(entries, entry);
	}
}

static bool read_header(struct line_table *table)
{
	const struct dwarf_unit *unit = table->unit;
	struct cursor section = dwarf_file_read(unit->file, DEBUG_LINE, unit->line_offset);
	struct dwarf_encoding encoding = unit->encoding;
	struct cursor in = dwarf_take_table(&section, &encoding.offset_size);
	uint64_t version = cursor_uint(&in, 2);
	if (version < 2 || version > 5)
		return false;
	cursor_bytes(&in, version >= 5 ? 2 : 0); // The sizes of an address and of a segment.
	uint64_t header_size = cursor_uint(&in, encoding.offset_size);
	table->program = in;
	cursor_bytes(&table->program, header_size);

	table->instruction_size = cursor_uint(&in, 1);
	cursor_bytes(&in, version >= 4 ? 2 : 1); // Operations per instruction, and is_stmt.
	table->line_base = (int8_t)cursor_int(&in, 1);
	table->line_range = cursor_uint(&in, 1);
	table->opcode_base = cursor_uint(&in, 1);
	table->operand_counts = cursor_bytes(&in, table->opcode_base - 1);
	if (version >= 5) {
		read_described_entries(&in, table->folders, unit, encoding);
		read_described_entries(&in, table->files, unit, encoding);
	} else {
		read_plain_entries(&in, table->folders, unit->folder, false);
		read_plain_entries(&in, table->files, NULL, true);
	}
	return !in.failed && table->line_range;
}

struct line_table *line_table_new(struct dwarf_unit *unit)
{
	dwarf_unit_open(unit);
	struct line_table *table = g_new0(struct line_table, 1);
	table->unit = unit;
	table->folders = ARRAY_NEW(struct path_entry);
	table->files = ARRAY_NEW(struct path_entry);
	if (!read_header(table))
		table->program.failed = true;
	return table;
}

void line_table_free(struct line_table *table)
{
	if (!table)
		return;
	ARRAY_EACH(struct path_entry, file, table->files)
		g_free(file->path);
	g_array_unref(table->files);
	g_array_unref(table->folders);
	g_clear_pointer(&table->sequences, g_array_unref);
	g_free(table->rows);
	g_free(table);
}

// Drops "." so that one file has one path. ".." stays, since it may follow a link.
static void append_path(GString *path, const char *part)
{
	if (part && *part == '/')
		g_string_assign(path, "/");
	while (part && *part) {
		size_t length = strcspn(part, "/");
		if (length > 1 || (length && *part != '.')) {
			if (path->len && path->str[path->len - 1] != '/')
				g_string_append_c(path, '/');
			g_string_append_len(path, part, (gssize)length);
		}
		part += length + (part[length] == '/');
	}
}

const char *line_table_file(struct line_table *table, uint64_t number)
{
	if (number >= table->files->len)
		return NULL;
	struct path_entry *file = ARRAY_AT(struct path_entry, table->files, number);
	if (file->path || !file->name)
		return file->path;
	GString *path = g_string_new(NULL);
	// Folder 0 is where the compiler ran, and the others are relative to it.
	if (file->folder < table->folders->len) {
		const char *base = ARRAY_AT(struct path_entry, table->folders, 0)->name;
		append_path(path, base && *base ? base : table->unit->folder);
		if (file->folder)
			append_path(
				path,
				ARRAY_AT(struct path_entry, table->folders, file->folder)->name);
	}
	append_path(path, file->name);
	return file->path = g_string_free(path, FALSE);
}

static inline void push_row(struct line_table *table, struct line_row row)
{
	if (table->row_count == table->row_capacity) {
		table->row_capacity = 2 * table->row_capacity + 64;
		table->rows = g_renew(struct line_row, table->rows, table->row_capacity);
	}
	table->rows[table->row_count++] = row;
}

// Keeps only rows that change the answer: columns and views make most of them repeats.
static inline void add_row(struct line_table *table, size_t first, struct line_row row)
{
	size_t count = table->row_count - first;
	if (count) {
		struct line_row *last = &table->rows[table->row_count - 1];
		if (last->line == row.line && last->file == row.file)
			return;
		if (count > 1 && last[-1].address == row.address) {
			*last = row;
			return;
		}
	}
	push_row(table, row);
}

static void end_sequence(struct line_table *table, size_t first, uint64_t end)
{
	uint64_t start = table->row_count > first ? table->rows[first].address : end;
	if (start >= end || !dwarf_file_has_code(table->unit->file, start)) {
		table->row_count = first;
		return;
	}
	push_row(table, (struct line_row){.address = end});
	struct sequence sequence = {start, first, table->row_count - first};
	g_array_append_val(table->sequences, sequence);
}

// True at the end of a sequence.
static inline bool run_extended(struct cursor *in, struct line_row *row)
{
	uint64_t length = cursor_uleb(in);
	struct cursor operation = {cursor_bytes(in, length), length, 0, in->big_endian, in->failed};
	uint8_t code = cursor_uint(&operation, 1);
	if (code == DW_LNE_set_address && length <= 1 + sizeof(row->address))
		row->address = cursor_uint(&operation, length - 1);
	return code == DW_LNE_end_sequence;
}

// What a special opcode adds.
struct step {
	int16_t line;
	uint16_t address;
};

static void decode_sequence(struct line_table *table, const struct step *steps)
{
	struct cursor in = table->program;
	struct line_row row = {.file = 1, .line = 1};
	size_t first = table->row_count;
	bool ended = false;
	while (!ended && cursor_left(&in)) {
		uint8_t code = cursor_uint(&in, 1);
		if (code >= table->opcode_base) {
			row.address += steps[code].address;
			row.line += steps[code].line;
			add_row(table, first, row);
			continue;
		}
		switch (code) {
		case 0:
			ended = run_extended(&in, &row);
			break;
		case DW_LNS_copy:
			add_row(table, first, row);
			break;
		case DW_LNS_advance_pc:
			row.address += cursor_uleb(&in) * table->instruction_size;
			break;
		case DW_LNS_advance_line:
			row.line += cursor_sleb(&in);
			break;
		case DW_LNS_set_file:
			row.file = cursor_uleb(&in);
			break;
		case DW_LNS_const_add_pc:
			row.address += steps[UINT8_MAX].address;
			break;
		case DW_LNS_fixed_advance_pc:
			row.address += cursor_uint(&in, 2);
			break;
		default:
			for (uint8_t i = 0; i < table->operand_counts[code - 1]; i++)
				cursor_uleb(&in);
		}
	}
	end_sequence(table, first, ended ? row.address : 0);
	table->program = in;
}

static void decode_rows(struct line_table *table)
{
	table->sequences = ARRAY_NEW(struct sequence);
	if (table->program.failed)
		return;
	struct step steps[UINT8_MAX + 1] = {0};
	for (int i = 0; table->opcode_base + i <= UINT8_MAX; i++)
		steps[table->opcode_base + i] = (struct step){
			.line = (int16_t)(table->line_base + i % table->line_range),
			.address = i / table->line_range * table->instruction_size,
		};
	while (cursor_left(&table->program))
		decode_sequence(table, steps);
	address_sort(table->sequences->data, table->sequences->len, sizeof(struct sequence));
}

const struct line_row *line_table_find(struct line_table *table, uint64_t address)
{
	if (!table->sequences)
		decode_rows(table);
	const struct sequence *sequence =
		address_find(table->sequences, sizeof(*sequence), address);
	if (!sequence)
		return NULL;
	const struct line_row *rows = table->rows + sequence->first;
	size_t rank = address_rank(rows, sequence->count, sizeof(*rows), address);
	return rank && rank < sequence->count ? &rows[rank - 1] : NULL;
}

const struct line_row *line_table_first_at(const struct line_table *table,
					   const struct line_row *row)
{
	// The row that ends the sequence before may have this address too, but it has no line.
	return row > table->rows && row[-1].address == row->address && row[-1].line ? row - 1 : row;
}

uint64_t line_table_next_change(struct line_table *table, uint64_t address)
{
	const struct line_row *row = line_table_find(table, address);
	return row ? row[1].address
		   : address_next(table->sequences, sizeof(struct sequence), address);
}
