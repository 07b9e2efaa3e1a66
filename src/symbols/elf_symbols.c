#include "symbols/elf_symbols.h"

#include "util/cursor.h"

#define VERSION_HIDDEN 0x8000

static Elf_Scn *section_of_type(const struct elf_file *file, uint32_t type)
{
	for (size_t i = 0; file && i < file->section_count; i++)
		if (file->sections[i].type == type && file->sections[i].data)
			return elf_getscn(file->elf, i);
	return NULL;
}

struct elf_symbols elf_symbols_begin(const struct elf_file *program, const struct elf_file *holder,
				     uint32_t type)
{
	struct elf_symbols walk = {.program = program, .holder = holder};
	Elf_Scn *table = section_of_type(holder, type);
	GElf_Shdr header;
	if (!table || !gelf_getshdr(table, &header) || header.sh_link >= holder->section_count)
		return walk;
	walk.names = &holder->sections[header.sh_link];
	walk.symbols = elf_getdata(table, NULL);
	if (!walk.symbols || !walk.names->data || !walk.names->size ||
	    walk.names->data[walk.names->size - 1])
		return walk;
	walk.count = walk.symbols->d_size / gelf_fsize(holder->elf, ELF_T_SYM, 1, EV_CURRENT);
	if (type == SHT_DYNSYM)
		walk.versions = elf_getdata(section_of_type(holder, SHT_GNU_versym), NULL);
	if (program->machine == EM_PPC64)
		walk.descriptors = elf_file_section(program, ".opd");
	return walk;
}

struct elf_symbols elf_symbols_begin_full(const struct elf_file *program,
					  const struct elf_file *debug)
{
	struct elf_symbols walk = elf_symbols_begin(program, program, SHT_SYMTAB);
	return walk.count ? walk : elf_symbols_begin(program, debug, SHT_SYMTAB);
}

static uint64_t first_instruction(const struct elf_symbols *walk, uint64_t value)
{
	// The low bit selects Thumb, or MIPS's compressed instruction sets.
	if (walk->program->machine == EM_ARM || walk->program->machine == EM_MIPS)
		return value & ~(uint64_t)1;
	const struct elf_section *table = walk->descriptors;
	if (!table || value - table->address >= table->size)
		return value;
	struct cursor in = {table->data, table->size, value - table->address,
			    walk->program->big_endian};
	return cursor_uint(&in, 8);
}

bool elf_symbols_next(struct elf_symbols *walk, struct elf_symbol *symbol)
{
	while (walk->next < walk->count) {
		int index = (int)walk->next++;
		GElf_Sym raw;
		if (!gelf_getsym(walk->symbols, index, &raw))
			return false;
		uint8_t type = GELF_ST_TYPE(raw.st_info);
		if (type == STT_FILE)
			walk->source++;
		if (type == STT_FILE || raw.st_shndx == SHN_UNDEF || !raw.st_name ||
		    raw.st_name >= walk->names->size)
			continue;
		GElf_Versym version = 0;
		if (walk->versions)
			gelf_getversym(walk->versions, index, &version);
		bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
		*symbol = (struct elf_symbol){
			.address = function ? first_instruction(walk, raw.st_value) : raw.st_value,
			.size = raw.st_size,
			.name = (const char *)walk->names->data + raw.st_name,
			.source = walk->source,
			.type = type,
			.binding = GELF_ST_BIND(raw.st_info),
			.in_code = raw.st_shndx < walk->holder->section_count &&
				   walk->holder->sections[raw.st_shndx].flags & SHF_EXECINSTR,
			.old_version = version & VERSION_HIDDEN,
		};
		return true;
	}
	return false;
}
