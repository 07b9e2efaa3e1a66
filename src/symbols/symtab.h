// The functions of an ELF file, from .symtab (its own, or else its debug file's) and .dynsym.
#pragma once

#include "symbols/elf_symbols.h"

struct symbol {
	uint64_t address; // Of the first instruction, at link time.
	uint64_t size;	  // 0 if the table gives none.
	const char *name; // Raw, with no @VERSION. Valid while the files and the table are.
	// The index of `f` for `f.cold`, `f.cold.N` and `f.warm` (the f of the same source file,
	// when statics share a name); otherwise its own index.
	uint32_t owner;
};

// One symbol per address, sorted. Of aliases it has the one that people call: `malloc`, and not
// `__libc_malloc`. Immutable, so threads may share it.
struct symtab {
	struct symbol *symbols;
	size_t count;
	GStringChunk *names; // Private.
};

// Uses the files' libelf handles, and reads no DWARF. `debug` may be NULL. Never NULL.
struct symtab *symtab_new(const struct elf_file *file, const struct elf_file *debug);
// The same of any symbols, whatever their type. Borrows their names.
struct symtab *symtab_from_symbols(const struct elf_symbol *symbols, size_t count);
void symtab_free(struct symtab *symtab); // Accepts NULL.

typedef struct symtab Symtab;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symtab, symtab_free)

// The address of a defined symbol of any type, by any alias; 0 if there is none. Uses the file's
// libelf handle.
uint64_t elf_file_symbol_address(const struct elf_file *file, const char *name);
