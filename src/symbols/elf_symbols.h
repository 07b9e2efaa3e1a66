// Walks one symbol table of an ELF file, as it is stored.
#pragma once

#include "symbols/elf_file.h"

struct elf_symbol {
	// Of a function, its first instruction: with no Thumb bit, and not its descriptor.
	uint64_t address;
	uint64_t size;
	const char *name;      // Borrowed from the file. In .symtab it may end in @VERSION.
	uint32_t source;       // Symbols that follow the same STT_FILE symbol share this number.
	uint8_t type, binding; // STT_* and STB_*.
	bool in_code;	       // Its section is executable.
	bool old_version;      // .dynsym keeps it only for programs that were linked long ago.
};

struct elf_symbols {
	size_t count; // At least as many as the walk gives.
	// Private.
	const struct elf_file *program, *holder;
	const struct elf_section *descriptors;
	Elf_Data *symbols, *versions;
	const struct elf_section *names;
	size_t next;
	uint32_t source;
};

// `type` is SHT_SYMTAB or SHT_DYNSYM. `holder` is `program` or its debug file, or NULL. With no
// such table, the walk is empty.
struct elf_symbols elf_symbols_begin(const struct elf_file *program, const struct elf_file *holder,
				     uint32_t type);

// The .symtab of `program`, or else of `debug`, which may be NULL.
struct elf_symbols elf_symbols_begin_full(const struct elf_file *program,
					  const struct elf_file *debug);

// Gives the next defined symbol that has a name. False at the end.
bool elf_symbols_next(struct elf_symbols *walk, struct elf_symbol *symbol);
