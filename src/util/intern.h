// Finds the elements of a GArray by their first bytes, so that equal ones share an index.
//
// GHashTable would need an allocated key per element, and a profile has millions of them. This
// keeps a hash and an index per slot, and catches up by itself with elements that were appended
// directly, so a table that nobody searches costs nothing.
#pragma once

#include <glib.h>
#include <stdint.h>

#define INTERN_NONE UINT32_MAX

struct intern {
	uint32_t key_size; // A multiple of 4, with no padding inside. Zero the rest to start.
	uint32_t mask, indexed;
	struct intern_slot *slots;
};

// The index of the element whose key equals `key`, or INTERN_NONE.
uint32_t intern_find(struct intern *table, const GArray *array, const void *key);

// As intern_find, but appends a copy of the whole `element` when its key is new.
uint32_t intern_add(struct intern *table, GArray *array, const void *element);

// Frees the slots. Call it after reordering or removing elements; the table stays usable.
void intern_reset(struct intern *table);
