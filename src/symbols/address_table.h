// Arrays of structs whose first member is a uint64_t address.
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

// Stable, and linear in `count`: on 100,000 symbols, qsort alone would double a start-up.
void address_sort(void *items, size_t count, size_t item_size);

static inline uint64_t address_of_item(const void *items, size_t i, size_t item_size)
{
	uint64_t address;
	memcpy(&address, (const char *)items + i * item_size, sizeof(address));
	return address;
}

// How many of the sorted items start at or before `address`.
static inline size_t address_rank(const void *items, size_t count, size_t item_size,
				  uint64_t address)
{
	size_t low = 0;
	for (; count > 1; count -= count / 2)
		if (address_of_item(items, low + count / 2, item_size) <= address)
			low += count / 2;
	return low + (count && address_of_item(items, low, item_size) <= address);
}

// The last of the sorted items that starts at or before `address`, or NULL.
static inline void *address_find(const GArray *items, size_t item_size, uint64_t address)
{
	size_t rank = address_rank(items->data, items->len, item_size, address);
	return rank ? items->data + (rank - 1) * item_size : NULL;
}

// The first address after `address` at which one of the sorted items starts, or UINT64_MAX.
static inline uint64_t address_next(const GArray *items, size_t item_size, uint64_t address)
{
	size_t rank = address_rank(items->data, items->len, item_size, address);
	return rank < items->len ? address_of_item(items->data, rank, item_size) : UINT64_MAX;
}
