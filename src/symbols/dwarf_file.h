// The DWARF of one ELF file: its sections, and the list of its units.
//
// The dwarf_* files decode only what names an address, and only when asked. libdw builds and sorts
// a full record for every row of a line table, which alone costs more than all else that a short
// recording does. Damaged DWARF is no error: what cannot be decoded is unknown.
#pragma once

#include "symbols/elf_file.h"
#include "util/cursor.h"

enum debug_section {
	DEBUG_ABBREV,
	DEBUG_ADDR,
	DEBUG_ARANGES,
	DEBUG_INFO,
	DEBUG_LINE,
	DEBUG_LINE_STR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_SECTION_COUNT,
};

// What the size of a value depends on.
struct dwarf_encoding {
	uint8_t version, address_size, offset_size;
};

struct dwarf_unit {
	uint64_t offset; // Of its header in .debug_info.
	uint64_t first_die, end;
	uint64_t abbrev_offset;
	uint64_t split_id; // Ties a skeleton to its part in a .dwo file.
	struct dwarf_file *file;
	struct dwarf_encoding encoding;

	// Set by dwarf_unit_open.
	const struct dwarf_abbrevs *abbrevs;
	uint64_t base_address, addr_base, str_offsets_base, rnglists_base, ranges_base;
	uint64_t line_offset; // UINT64_MAX if it has no line table.
	const char *folder;   // Where it was compiled, or NULL.
	// The unit in the program: a split unit's skeleton, or else the unit itself.
	struct dwarf_unit *home;
};

struct dwarf_file {
	const struct elf_file *elf;
	uint64_t code_start, code_end; // Around all of the program's code.
	GHashTable *abbrev_tables;     // Units may share one.

	// Private.
	struct elf_file *owned;
	const char *suffix;
	GBytes *sections[DEBUG_SECTION_COUNT];
	GArray *units;
	struct dwarf_file *supplement;
	bool supplement_sought;
};

// Borrows `elf`, and reads nothing yet.
struct dwarf_file *dwarf_file_new(const struct elf_file *elf);
// The .dwo file at `path`, which belongs to `program`. NULL if it cannot be opened.
struct dwarf_file *dwarf_file_open_split(const struct dwarf_file *program, const char *path);
void dwarf_file_free(struct dwarf_file *file); // Accepts NULL.

// The file that dwz made of what this one shares with others, or NULL. `file` owns it.
struct dwarf_file *dwarf_file_supplement(struct dwarf_file *file);

// A cursor on a whole, uncompressed section. It has failed if `offset` lies outside.
struct cursor dwarf_file_read(struct dwarf_file *file, enum debug_section section, uint64_t offset);

// Of struct dwarf_unit, in order. They never move.
GArray *dwarf_file_units(struct dwarf_file *file);
// The unit that holds an offset of .debug_info, or NULL.
struct dwarf_unit *dwarf_file_unit_at(struct dwarf_file *file, uint64_t offset);

// Reads the length that opens a unit or table, and steps over the whole of it. Returns a cursor
// that ends with it.
struct cursor dwarf_take_table(struct cursor *in, uint8_t *offset_size);

// False for code that the linker dropped, which it leaves at 0 or at the top of memory.
static inline bool dwarf_file_has_code(const struct dwarf_file *file, uint64_t start)
{
	return start > 1 && start >= file->code_start && start < file->code_end;
}
