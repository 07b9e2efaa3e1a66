// Turns an address into the model's locations, with its inlined frames.
#pragma once

#include "format/format.h"
#include "symbols/source_map.h"

// An empty table for format_add_place, which saves demangling a symbol each time that it is
// inlined.
static inline GHashTable *format_names_new(void)
{
	return g_hash_table_new(NULL, NULL);
}

// The innermost location at `address`, which is in the profile's `function`. `map` may be NULL.
uint32_t format_add_place(struct profile *profile, struct source_map *map, uint64_t address,
			  uint32_t function, GHashTable *names, const struct read_options *options);
