// The program that a gmon.out file speaks of: its code, by address.
#pragma once

#include "format/gmon/gmon.h"
#include "symbols/source_map.h"
#include "symbols/symtab.h"

// A function, or a label in assembly.
struct routine {
	uint64_t start, end;
	const char *symbol;
	uint32_t owner; // As in struct symbol.
	bool is_static, is_function, sized;
};

struct program {
	const char *path;     // Of what gave the symbols.
	GArray *routines;     // Sorted, with no overlap. What lies between them has no name.
	struct elf_file *elf; // NULL if there are only symbols.
	const struct elf_section *text; // Its main code, or NULL.
	struct source_map *map;		// NULL if the symbols are nm's.
	struct gmon_shape shape;	// What its profiles are likely to be.
	uint64_t sampled_end; // Where the C library's histogram of it must end; 0 if unknown.

	// Private.
	struct elf_file *debug;
	struct symtab *symtab;
	GStringChunk *names;
};

// Either path may be NULL; `symbols`, which is the output of nm, overrides those of `exe`.
struct program *program_open(const char *exe, const char *symbols, GError **error);
void program_free(struct program *program); // Accepts NULL.

typedef struct program Program;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)

// NULL if no routine covers the address.
const struct routine *program_routine_at(const struct program *program, uint64_t address);

// Points `input` at the whole of a file, or of standard input for "-". The caller frees the result,
// and adds the name to an error.
uint8_t *program_read_file(const char *path, struct input *input, GError **error);

// Parses a profile, and refuses it if it cannot be of this build of the program.
struct gmon *program_read_gmon(const struct program *program, const struct input *input,
			       enum gmon_layout layout, GError **error);
