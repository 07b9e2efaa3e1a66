#include "profile/import.h"

uint32_t *import_locations(struct profile *into, const struct profile *from,
			   const uint32_t *functions)
{
	uint32_t *map = g_new0(uint32_t, from->locations->len);
	for (uint32_t i = 0; i < from->locations->len; i++) {
		struct location place = *profile_location(from, i);
		place.function = functions[place.function];
		place.inlined_at = import_index(map, place.inlined_at);
		map[i] = profile_add_location(into, place);
	}
	return map;
}

uint32_t *import_nodes(struct profile *into, const struct profile *from, const uint32_t *locations)
{
	uint32_t *map = g_new0(uint32_t, from->nodes->len);
	for (uint32_t i = 0; i < from->nodes->len; i++) {
		const struct node *node = profile_node(from, i);
		map[i] = profile_add_node(into, import_index(map, node->parent),
					  locations[node->location]);
	}
	return map;
}
