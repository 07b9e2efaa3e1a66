#include "symbols/dwarf_file.h"

#include "symbols/address_table.h"
#include "util/array.h"

#include <dwarf.h>
#include <libdeflate.h>
#include <zstd.h>

#define COMPRESSED_WITH_ZSTD 2 // ELFCOMPRESS_ZSTD, which <elf.h> has only since glibc 2.37.

static const char *const section_names[DEBUG_SECTION_COUNT] = {
	[DEBUG_ABBREV] = ".debug_abbrev",   [DEBUG_ADDR] = ".debug_addr",
	[DEBUG_ARANGES] = ".debug_aranges", [DEBUG_INFO] = ".debug_info",
	[DEBUG_LINE] = ".debug_line",	    [DEBUG_LINE_STR] = ".debug_line_str",
	[DEBUG_RANGES] = ".debug_ranges",   [DEBUG_RNGLISTS] = ".debug_rnglists",
	[DEBUG_STR] = ".debug_str",	    [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
};

struct dwarf_file *dwarf_file_new(const struct elf_file *elf)
{
	struct dwarf_file *file = g_new0(struct dwarf_file, 1);
	file->elf = elf;
	file->suffix = "";
	file->abbrev_tables = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	file->code_start = UINT64_MAX;
	for (size_t i = 0; i < elf->section_count; i++) {
		const struct elf_section *section = &elf->sections[i];
		if (section->flags & SHF_EXECINSTR) {
			file->code_start = MIN(file->code_start, section->address);
			file->code_end = MAX(file->code_end, section->address + section->size);
		}
	}
	return file;
}

static struct dwarf_file *adopt(const struct dwarf_file *program, struct elf_file *elf)
{
	if (!elf)
		return NULL;
	struct dwarf_file *file = dwarf_file_new(elf);
	file->owned = elf;
	file->code_start = program->code_start;
	file->code_end = program->code_end;
	return file;
}

struct dwarf_file *dwarf_file_open_split(const struct dwarf_file *program, const char *path)
{
	struct dwarf_file *file = adopt(program, elf_file_open(path, NULL));
	if (file)
		file->suffix = ".dwo";
	return file;
}

struct dwarf_file *dwarf_file_supplement(struct dwarf_file *file)
{
	if (!file->supplement_sought)
		file->supplement = adopt(file, elf_file_open_supplement(file->elf));
	file->supplement_sought = true;
	return file->supplement;
}

void dwarf_file_free(struct dwarf_file *file)
{
	while (file) {
		struct dwarf_file *supplement = file->supplement;
		for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
			g_bytes_unref(file->sections[i]);
		g_clear_pointer(&file->units, g_array_unref);
		g_hash_table_unref(file->abbrev_tables);
		elf_file_free(file->owned);
		g_free(file);
		file = supplement;
	}
}

static bool unpack(uint32_t method, const void *packed, size_t packed_size, void *out, size_t size)
{
	if (method == COMPRESSED_WITH_ZSTD)
		return ZSTD_decompress(out, size, packed, packed_size) == size;
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	bool done = state && method == ELFCOMPRESS_ZLIB &&
		    libdeflate_zlib_decompress(state, packed, packed_size, out, size, NULL) ==
			    LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(state);
	return done;
}

static GBytes *load_section(const struct dwarf_file *file, enum debug_section which)
{
	g_autofree char *name = g_strconcat(section_names[which], file->suffix, NULL);
	const struct elf_section *section = elf_file_section(file->elf, name);
	if (!section)
		return g_bytes_new_static("", 0);
	if (!(section->flags & SHF_COMPRESSED))
		return g_bytes_new_static(section->data, section->size);

	size_t word = file->elf->address_size;
	struct cursor in = {section->data, section->size, .big_endian = file->elf->big_endian};
	uint32_t method = cursor_uint(&in, 4);
	cursor_bytes(&in, word - 4);
	uint64_t size = cursor_uint(&in, word);
	cursor_bytes(&in, word); // The alignment.
	g_autofree void *data = g_try_malloc(size);
	if (!data || !unpack(method, in.data + in.pos, cursor_left(&in), data, size))
		return g_bytes_new_static("", 0);
	return g_bytes_new_take(g_steal_pointer(&data), size);
}

struct cursor dwarf_file_read(struct dwarf_file *file, enum debug_section section, uint64_t offset)
{
	if (!file->sections[section])
		file->sections[section] = load_section(file, section);
	struct cursor in = {.big_endian = file->elf->big_endian};
	in.data = g_bytes_get_data(file->sections[section], &in.size);
	in.failed = offset >= in.size;
	in.pos = in.failed ? 0 : offset;
	return in;
}

struct cursor dwarf_take_table(struct cursor *in, uint8_t *offset_size)
{
	uint64_t length = cursor_uint(in, 4);
	*offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	if (*offset_size == 8)
		length = cursor_uint(in, 8);
	struct cursor table = *in;
	table.failed = !cursor_bytes(in, length);
	table.size = in->pos;
	return table;
}

// False if the unit is of a kind that describes no code.
static bool read_unit_header(struct cursor *in, struct dwarf_unit *unit)
{
	struct dwarf_encoding *encoding = &unit->encoding;
	uint64_t version = cursor_uint(in, 2), type = DW_UT_compile;
	encoding->version = version;
	if (version >= 5) {
		type = cursor_uint(in, 1);
		encoding->address_size = cursor_uint(in, 1);
	}
	unit->abbrev_offset = cursor_uint(in, encoding->offset_size);
	if (version < 5)
		encoding->address_size = cursor_uint(in, 1);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->split_id = cursor_uint(in, 8);
	unit->first_die = in->pos;
	unit->end = in->size;
	return !in->failed && version >= 2 && version <= 5 && type != DW_UT_type &&
	       type != DW_UT_split_type && encoding->address_size && encoding->address_size <= 8;
}

GArray *dwarf_file_units(struct dwarf_file *file)
{
	if (file->units)
		return file->units;
	file->units = ARRAY_NEW(struct dwarf_unit);
	for (struct cursor in = dwarf_file_read(file, DEBUG_INFO, 0); cursor_left(&in);) {
		struct dwarf_unit unit = {.offset = in.pos, .file = file};
		struct cursor header = dwarf_take_table(&in, &unit.encoding.offset_size);
		if (read_unit_header(&header, &unit))
			g_array_append_val(file->units, unit);
	}
	return file->units;
}

struct dwarf_unit *dwarf_file_unit_at(struct dwarf_file *file, uint64_t offset)
{
	GArray *units = dwarf_file_units(file);
	struct dwarf_unit *unit = address_find(units, sizeof(*unit), offset);
	return unit && offset < unit->end ? unit : NULL;
}
