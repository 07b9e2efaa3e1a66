#include "patch/layout.h"

#include "util/array.h"

#include <string.h>

// Version 1; a pc-relative pointer, an unsigned count and header-relative entries, of 4 bytes each.
#define USUAL_EH_FRAME_HEADER 0x3b031b01

struct cursor layout_bytes(const struct layout *layout, uint64_t address)
{
	ARRAY_EACH(GElf_Phdr, segment, layout->segments) {
		uint64_t offset = address - segment->p_vaddr;
		if (offset < segment->p_filesz)
			return (struct cursor){layout->file->data + segment->p_offset + offset,
					       segment->p_filesz - offset};
	}
	return (struct cursor){0};
}

static bool find_dynamic(const struct layout *layout, uint64_t tag, uint64_t *value)
{
	struct cursor dynamic = layout->dynamic;
	for (uint64_t found; (found = cursor_uint(&dynamic, 8)) != DT_NULL;) {
		*value = cursor_uint(&dynamic, 8);
		if (found == tag)
			return true;
	}
	return false;
}

uint64_t layout_dynamic(const struct layout *layout, uint64_t tag)
{
	uint64_t value;
	return find_dynamic(layout, tag, &value) ? value : 0;
}

bool layout_has_text_relocations(const struct layout *layout)
{
	uint64_t ignored;
	return find_dynamic(layout, DT_TEXTREL, &ignored) ||
	       layout_dynamic(layout, DT_FLAGS) & DF_TEXTREL;
}

struct cursor layout_table(const struct layout *layout, uint64_t address_tag, uint64_t size_tag)
{
	struct cursor in = layout_bytes(layout, layout_dynamic(layout, address_tag));
	in.size = MIN(in.size, layout_dynamic(layout, size_tag));
	return in;
}

bool layout_links(const struct layout *layout, const char *name)
{
	struct cursor names = layout_table(layout, DT_STRTAB, DT_STRSZ);
	g_autofree char *whole = g_strconcat(" ", name, NULL);
	*whole = '\0';
	return names.size && memmem(names.data, names.size, whole, strlen(name) + 2);
}

static void find_eh_frame(struct layout *layout, uint64_t header_address)
{
	uint64_t address = 0, size = UINT64_MAX;
	struct cursor header = layout_bytes(layout, header_address);
	if (header_address && cursor_uint(&header, 4) == USUAL_EH_FRAME_HEADER) {
		address = header_address + 4 + cursor_int(&header, 4);
		if (cursor_bytes(&header, 8 * cursor_uint(&header, 4)))
			layout->eh_frame_header = header_address;
	}
	const struct elf_section *section = elf_file_section(layout->file, ".eh_frame");
	if (section) {
		address = section->address;
		size = section->size;
	}
	struct cursor bytes = layout_bytes(layout, address);
	if (address)
		layout->eh_frame = (struct cfi_section){bytes.data, MIN(size, bytes.size), address};
}

static void cover(struct layout *layout, uint64_t address, uint64_t size)
{
	if (!size || layout_bytes(layout, address).size < size)
		return;
	layout->low = layout->high ? MIN(layout->low, address) : address;
	layout->high = MAX(layout->high, address + size);
}

// Sections are exact, where a segment may hold constants too.
static void find_code(struct layout *layout)
{
	const struct elf_file *file = layout->file;
	for (size_t i = 0; i < file->section_count; i++)
		if (file->sections[i].flags & SHF_EXECINSTR)
			cover(layout, file->sections[i].address, file->sections[i].size);
	if (layout->high)
		return;
	ARRAY_EACH(GElf_Phdr, segment, layout->segments)
		if (segment->p_flags & PF_X)
			cover(layout, segment->p_vaddr, segment->p_filesz);
}

bool layout_init(struct layout *layout, const struct elf_file *file)
{
	*layout = (struct layout){.file = file, .segments = ARRAY_NEW(GElf_Phdr)};
	GElf_Ehdr header;
	if ((file->machine != EM_X86_64 && file->machine != EM_386) ||
	    !gelf_getehdr(file->elf, &header))
		return false;
	layout->narrow = file->address_size == 4;
	layout->entry = header.e_entry;
	layout->fixed = header.e_type == ET_EXEC;
	uint64_t eh_frame_header = 0;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_offset > file->size ||
		    segment.p_filesz > file->size - segment.p_offset)
			continue;
		if (segment.p_type == PT_LOAD)
			g_array_append_val(layout->segments, segment);
		else if (segment.p_type == PT_DYNAMIC && !layout->narrow)
			layout->dynamic =
				(struct cursor){file->data + segment.p_offset, segment.p_filesz};
		else if (segment.p_type == PT_GNU_EH_FRAME)
			eh_frame_header = segment.p_vaddr;
	}
	if (!layout->narrow)
		find_eh_frame(layout, eh_frame_header);
	find_code(layout);
	return layout->high && layout->high - layout->low < INT32_MAX;
}

void layout_clear(struct layout *layout)
{
	g_clear_pointer(&layout->segments, g_array_unref);
}
