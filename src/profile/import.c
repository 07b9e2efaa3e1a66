#include "profile/import.h"

struct profile *import_names(const struct profile *from)
{
	struct profile *into = profile_new();
	into->command = profile_string(into, from->command);
	into->host = profile_string(into, from->host);
	into->start_time = from->start_time;
	into->duration = from->duration;
	into->overhead = from->overhead;
	into->runs = from->runs;
	ARRAY_EACH(const char *, note, from->notes)
		profile_add_note(into, "%s", *note);
	// Appended, not added: a file may hold equal entries, and the indices must not shift.
	g_array_append_vals(into->metrics, from->metrics->data, from->metrics->len);
	g_array_append_vals(into->modules, from->modules->data, from->modules->len);
	g_array_append_vals(into->functions, from->functions->data, from->functions->len);
	ARRAY_EACH(struct metric, metric, into->metrics) {
		metric->name = profile_string(into, metric->name);
		metric->unit = profile_string(into, metric->unit);
	}
	ARRAY_EACH(struct module, module, into->modules)
		*module = (struct module){profile_string(into, module->path),
					  profile_string(into, module->build_id)};
	ARRAY_EACH(struct function, function, into->functions)
		profile_own_strings(into, function);
	return into;
}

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

uint32_t *import_nodes(struct profile *into, const struct profile *from, const uint32_t *locations,
		       bool join)
{
	uint32_t start = into->nodes->len;
	if (!join)
		g_array_set_size(into->nodes, start + from->nodes->len);
	uint32_t *map = g_new0(uint32_t, from->nodes->len);
	for (uint32_t i = 0; i < from->nodes->len; i++) {
		const struct node *old = profile_node(from, i);
		struct node node = {import_index(map, old->parent), locations[old->location]};
		map[i] = join ? profile_add_node(into, node.parent, node.location) : start + i;
		*profile_node(into, map[i]) = node;
	}
	return map;
}
