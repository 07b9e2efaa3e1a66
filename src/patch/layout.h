// Where the parts of an x86-64 binary lie once it is loaded. Addresses are those of link time.
#pragma once

#include "symbols/cfi.h"
#include "symbols/elf_file.h"

struct layout {
	const struct elf_file *file;
	GArray *segments;   // Of GElf_Phdr: those that are loaded.
	uint64_t low, high; // Around all of its code.
	uint64_t entry;	    // Where the kernel starts it, or 0.
	bool fixed;	    // It runs only at its link-time addresses.
	bool narrow;	    // It is 32-bit code, of which only the extent is known.
	struct cursor dynamic;
	struct cfi_section eh_frame;
	uint64_t eh_frame_header; // 0 unless it has a search table of the usual encoding.
};

// False if `file` is not loadable x86 code. Borrows `file`.
bool layout_init(struct layout *layout, const struct elf_file *file);
void layout_clear(struct layout *layout);

// The file's bytes from `address` to the end of its segment; empty if it has none there.
struct cursor layout_bytes(const struct layout *layout, uint64_t address);

// The value of the dynamic section's first entry with `tag`, or 0.
uint64_t layout_dynamic(const struct layout *layout, uint64_t tag);

// Whether the loader writes into its code.
bool layout_has_text_relocations(const struct layout *layout);

// The table whose address and size the dynamic section gives under these tags; empty if none.
struct cursor layout_table(const struct layout *layout, uint64_t address_tag, uint64_t size_tag);

// Whether it imports or exports a symbol of that name.
bool layout_links(const struct layout *layout, const char *name);
