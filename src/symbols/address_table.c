#include "symbols/address_table.h"

#include <stdbool.h>

#define DIGIT_BITS 8
#define DIGIT_MASK ((1U << DIGIT_BITS) - 1)

// One pass of a radix sort.
static void distribute(const char *from, char *to, size_t count, size_t item_size, unsigned shift)
{
	size_t next[DIGIT_MASK + 2] = {0};
	for (size_t i = 0; i < count; i++)
		next[(address_of_item(from, i, item_size) >> shift & DIGIT_MASK) + 1]++;
	for (size_t digit = 0; digit < DIGIT_MASK; digit++)
		next[digit + 1] += next[digit];
	for (size_t i = 0; i < count; i++) {
		size_t place = next[address_of_item(from, i, item_size) >> shift & DIGIT_MASK]++;
		memcpy(to + place * item_size, from + i * item_size, item_size);
	}
}

void address_sort(void *items, size_t count, size_t item_size)
{
	uint64_t varying = 0;
	bool sorted = true;
	for (size_t i = 1; i < count; i++) {
		uint64_t previous = address_of_item(items, i - 1, item_size);
		uint64_t address = address_of_item(items, i, item_size);
		varying |= previous ^ address;
		sorted &= previous <= address;
	}
	if (sorted)
		return;

	g_autofree char *spare = g_malloc_n(count, item_size);
	char *from = items;
	for (unsigned shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
		shift += __builtin_ctzll(varying >> shift);
		char *to = from == items ? spare : items;
		distribute(from, to, count, item_size, shift);
		from = to;
	}
	if (from != items)
		memcpy(items, from, count * item_size);
}
