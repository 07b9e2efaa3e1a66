// Link-time addresses to source positions, from DWARF.
//
// A map serves one thread at a time. It never uses the files' libelf handles, so other threads may
// use those, and other maps, meanwhile.
#pragma once

#include "symbols/elf_file.h"

struct source_map;

struct source_frame {
	// An inlined function's linkage name, or else its name ("" if it has neither). NULL for the
	// real function.
	const char *symbol;
	const char *file; // The position inside this function. NULL if unknown.
	uint32_t line;
	const char *decl_file; // Where an inlined function is declared. NULL if unknown.
	uint32_t decl_line;
};

// Reads nothing yet. Borrows the files; `debug` may be NULL. Never NULL: without DWARF, all is
// unknown.
struct source_map *source_map_new(const struct elf_file *file, const struct elf_file *debug);
void source_map_free(struct source_map *map); // Accepts NULL.

typedef struct source_map SourceMap;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceMap, source_map_free)

// Innermost first, the real function last; always at least one frame. They are valid until the next
// call, and their strings until the map is freed. A compilation unit is parsed when it is first
// touched, so later look-ups in it are binary searches.
size_t source_map_lookup(struct source_map *map, uint64_t address,
			 const struct source_frame **frames);

// The first address after `address` whose frames may differ; UINT64_MAX if there is none.
uint64_t source_map_next_change(struct source_map *map, uint64_t address);

// Where the real function that starts at `address` is defined. False if unknown.
bool source_map_function(struct source_map *map, uint64_t address, const char **file,
			 uint32_t *line);
