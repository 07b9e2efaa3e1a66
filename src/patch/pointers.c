// Finds the code whose address a binary's data holds, or other binaries can ask for.
#include "patch/plan.h"

#include <string.h>

struct finder {
	struct plan *plan;
	const struct layout *layout;
	GHashTable *pointers;
};

static bool pin(const struct finder *finder, uint64_t address)
{
	uint64_t at = address - finder->layout->low;
	if (at >= finder->plan->size)
		return false;
	finder->plan->marks[at] |= MARK_PINNED;
	return true;
}

static void found(const struct finder *finder, uint64_t word, uint64_t address)
{
	if (pin(finder, address))
		g_hash_table_insert(finder->pointers, GSIZE_TO_POINTER(word),
				    GSIZE_TO_POINTER(address));
}

// The address of a dynamic symbol that this binary defines, or 0.
static uint64_t defined_at(struct cursor symbols, uint64_t index)
{
	Elf64_Sym symbol = {0};
	cursor_bytes(&symbols, index * sizeof(symbol));
	const uint8_t *bytes = cursor_bytes(&symbols, sizeof(symbol));
	if (bytes)
		memcpy(&symbol, bytes, sizeof(symbol));
	return symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value;
}

static void read_relocations(const struct finder *finder, struct cursor in, struct cursor symbols)
{
	for (const uint8_t *bytes; (bytes = cursor_bytes(&in, sizeof(Elf64_Rela)));) {
		Elf64_Rela entry;
		memcpy(&entry, bytes, sizeof(entry));
		uint64_t address = entry.r_addend + defined_at(symbols, ELF64_R_SYM(entry.r_info));
		if (ELF64_R_TYPE(entry.r_info) == R_X86_64_IRELATIVE)
			pin(finder, address);
		else
			found(finder, entry.r_offset, address);
	}
}

static void read_word(const struct finder *finder, uint64_t word)
{
	struct cursor in = layout_bytes(finder->layout, word);
	found(finder, word, cursor_uint(&in, 8));
}

// An even entry is an address. An odd one is a bitmap of the 63 words after the last.
static void read_packed_relocations(const struct finder *finder, struct cursor in)
{
	for (uint64_t word = 0; cursor_left(&in) >= 8;) {
		uint64_t entry = cursor_uint(&in, 8);
		if (!(entry & 1)) {
			read_word(finder, word = entry);
			continue;
		}
		for (unsigned bit = 1; bit < 64; bit++) {
			word += 8;
			if (entry >> bit & 1)
				read_word(finder, word);
		}
	}
}

// With no relocations to go by, any number that looks like an address may be one.
static void read_plain_data(const struct finder *finder)
{
	const struct layout *layout = finder->layout;
	ARRAY_EACH(GElf_Phdr, segment, layout->segments) {
		const uint8_t *data = layout->file->data + segment->p_offset;
		for (uint64_t at = -segment->p_vaddr & 7; at + 8 <= segment->p_filesz; at += 8) {
			uint64_t word;
			memcpy(&word, data + at, sizeof(word));
			if (segment->p_vaddr + at - layout->low >= finder->plan->size)
				pin(finder, word);
		}
	}
}

static void read_exports(const struct finder *finder)
{
	const struct elf_section *section = elf_file_section(finder->layout->file, ".dynsym");
	if (!section) {
		// There is no telling how many there are.
		ARRAY_EACH(const struct code_range, range, finder->plan->map->ranges)
			if (finder->layout->dynamic.size)
				pin(finder, finder->layout->low + range->start);
		return;
	}
	for (uint64_t i = 1; i < section->size / sizeof(Elf64_Sym); i++)
		pin(finder, defined_at((struct cursor){section->data, section->size}, i));
}

GHashTable *pin_pointers(struct plan *plan)
{
	const struct layout *layout = plan->map->layout;
	struct finder finder = {plan, layout, g_hash_table_new(NULL, NULL)};
	struct cursor symbols = layout_bytes(layout, layout_dynamic(layout, DT_SYMTAB));
	read_relocations(&finder, layout_table(layout, DT_RELA, DT_RELASZ), symbols);
	read_relocations(&finder, layout_table(layout, DT_JMPREL, DT_PLTRELSZ), symbols);
	read_packed_relocations(&finder, layout_table(layout, DT_RELR, DT_RELRSZ));
	if (layout->fixed)
		read_plain_data(&finder);
	read_exports(&finder);
	pin(&finder, layout_dynamic(layout, DT_INIT));
	pin(&finder, layout_dynamic(layout, DT_FINI));
	return finder.pointers;
}
