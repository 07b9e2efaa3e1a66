// Copies one profile's tables into another, keeping track of where each entry went.
#pragma once

#include "profile/profile.h"

// A new profile with the same summary, notes, metrics, modules and functions, at the same indices.
struct profile *import_names(const struct profile *from);

// The index in `into` of each of `from`'s locations, given that of each of its functions. The
// caller frees it.
uint32_t *import_locations(struct profile *into, const struct profile *from,
			   const uint32_t *functions);

// Likewise for nodes, given the locations. Without `join`, equal nodes stay apart, which is
// quicker.
uint32_t *import_nodes(struct profile *into, const struct profile *from, const uint32_t *locations,
		       bool join);

// Looks up an index that may be PROFILE_NONE.
static inline uint32_t import_index(const uint32_t *map, uint32_t index)
{
	return index == PROFILE_NONE ? PROFILE_NONE : map[index];
}
