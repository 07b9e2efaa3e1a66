#include "util/intern.h"

#include <string.h>

struct intern_slot {
	uint32_t hash;
	uint32_t index_plus_one;
};

static uint32_t hash_key(const struct intern *table, const void *key)
{
	uint64_t hash = 0;
	for (uint32_t at = 0; at < table->key_size; at += 4) {
		uint32_t word;
		memcpy(&word, (const char *)key + at, sizeof(word));
		hash = ((hash << 23 | hash >> 41) ^ word) * 0x9e3779b97f4a7c15;
	}
	return hash >> 32;
}

static void place(struct intern *table, struct intern_slot slot)
{
	uint32_t at = slot.hash & table->mask;
	while (table->slots[at].index_plus_one)
		at = (at + 1) & table->mask;
	table->slots[at] = slot;
}

// Makes room for one more element than the array has, and indexes those not yet seen.
static void catch_up(struct intern *table, const GArray *array, size_t stride)
{
	if (array->len >= table->mask / 2) {
		struct intern_slot *old = table->slots;
		size_t old_size = old ? (size_t)table->mask + 1 : 0;
		size_t size = (size_t)1 << g_bit_storage(2 * (size_t)array->len + 32);
		table->slots = g_new0(struct intern_slot, size);
		table->mask = size - 1;
		for (size_t i = 0; i < old_size; i++)
			if (old[i].index_plus_one)
				place(table, old[i]);
		g_free(old);
	}
	for (; table->indexed < array->len; table->indexed++) {
		uint32_t hash = hash_key(table, array->data + table->indexed * stride);
		place(table, (struct intern_slot){hash, table->indexed + 1});
	}
}

// The slot that holds `key`, or else the empty one where it belongs, with its hash filled in.
static struct intern_slot *probe(struct intern *table, const GArray *array, const void *key)
{
	size_t stride = g_array_get_element_size((GArray *)array);
	catch_up(table, array, stride);
	uint32_t hash = hash_key(table, key);
	for (uint32_t at = hash & table->mask;; at = (at + 1) & table->mask) {
		struct intern_slot *slot = &table->slots[at];
		if (!slot->index_plus_one) {
			slot->hash = hash;
			return slot;
		}
		if (slot->hash == hash && memcmp(array->data + (slot->index_plus_one - 1) * stride,
						 key, table->key_size) == 0)
			return slot;
	}
}

uint32_t intern_find(struct intern *table, const GArray *array, const void *key)
{
	return probe(table, array, key)->index_plus_one - 1;
}

uint32_t intern_add(struct intern *table, GArray *array, const void *element)
{
	struct intern_slot *slot = probe(table, array, element);
	if (!slot->index_plus_one) {
		g_array_append_vals(array, element, 1);
		slot->index_plus_one = table->indexed = array->len;
	}
	return slot->index_plus_one - 1;
}

void intern_reset(struct intern *table)
{
	g_free(table->slots);
	*table = (struct intern){.key_size = table->key_size};
}
