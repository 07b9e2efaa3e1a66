// An ELF file of any class, byte order and CPU, mapped into memory.
#pragma once

#include "util/error.h"

#include <gelf.h>
#include <stdint.h>

struct elf_section {
	const char *name;
	const uint8_t *data; // As stored, so perhaps compressed. NULL if the file holds none of it.
	uint64_t address, size, flags;
	uint32_t type;
};

// Read-only once open, so threads may share everything but `elf`.
struct elf_file {
	char *path;	     // For messages and for finding debug files.
	char *build_id;	     // Lower-case hex, or "".
	const uint8_t *data; // The whole file.
	size_t size;
	Elf *elf; // libelf's handle on `data`; one thread at a time.

	struct elf_section *sections; // By their index in the file.
	size_t section_count;
	uint16_t machine;     // EM_*.
	uint8_t address_size; // 4 or 8.
	bool big_endian;

	GBytes *bytes; // Private: owns `data`.
};

struct elf_file *elf_file_open(const char *path, GError **error);
// `fd` stays the caller's. `path` only names it: it may be deleted, or in another mount namespace.
struct elf_file *elf_file_from_fd(int fd, const char *path, GError **error);
// Takes a reference to `bytes`.
struct elf_file *elf_file_from_bytes(GBytes *bytes, const char *path, GError **error);
void elf_file_free(struct elf_file *file); // Accepts NULL.

typedef struct elf_file ElfFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

// The first section of that name whose bytes are in the file, or NULL.
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

// The section of machine code that covers a link-time address, or NULL.
const struct elf_section *elf_file_code_at(const struct elf_file *file, uint64_t address);

// The separate debug file, by build id or debuglink, checked to match. NULL if there is none.
// It is sought in the folders of $FNPROF_DEBUG_PATH and in /usr/lib/debug, never on the network.
struct elf_file *elf_file_open_debug(const struct elf_file *file);

// The file into which dwz moved the DWARF that `file` shares with others. NULL if there is none.
struct elf_file *elf_file_open_supplement(const struct elf_file *file);
