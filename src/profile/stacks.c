#include "profile/stacks.h"

uint32_t *stacks_functions(const struct profile *profile)
{
	g_autofree uint32_t *real = g_new(uint32_t, profile->locations->len);
	for (uint32_t i = 0; i < profile->locations->len; i++) {
		const struct location *place = profile_location(profile, i);
		real[i] = place->inlined_at == PROFILE_NONE ? place->function
							    : real[place->inlined_at];
	}
	uint32_t *functions = g_new(uint32_t, profile->nodes->len);
	for (uint32_t i = 0; i < profile->nodes->len; i++)
		functions[i] = real[profile_node(profile, i)->location];
	return functions;
}

int64_t *stacks_self(const struct profile *profile, uint32_t metric)
{
	int64_t *self = g_new0(int64_t, profile->nodes->len);
	ARRAY_EACH(struct cost, cost, profile->costs)
		if (cost->metric == metric)
			self[cost->node] += cost->value;
	return self;
}

int64_t *stacks_totals(const struct profile *profile, const int64_t *self)
{
	int64_t *totals = g_memdup2(self, profile->nodes->len * sizeof(*self));
	for (uint32_t i = profile->nodes->len; i--;) {
		uint32_t parent = profile_node(profile, i)->parent;
		if (parent != PROFILE_NONE)
			totals[parent] += totals[i];
	}
	return totals;
}

bool *stacks_used(const struct profile *profile, uint32_t metric)
{
	bool *used = g_new0(bool, profile->nodes->len);
	ARRAY_EACH(struct cost, cost, profile->costs)
		if (metric == PROFILE_NONE || cost->metric == metric)
			used[cost->node] = true;
	for (uint32_t i = profile->nodes->len; i--;) {
		uint32_t parent = profile_node(profile, i)->parent;
		if (used[i] && parent != PROFILE_NONE)
			used[parent] = true;
	}
	return used;
}

// Subtree sizes give each node its position in two linear passes, with no pointer chasing.
struct visit *stacks_preorder(const struct profile *profile, const bool *used, uint32_t *count)
{
	// First the size of a node's subtree; once it is placed, where its next child goes.
	g_autofree uint32_t *room = g_new0(uint32_t, profile->nodes->len);
	*count = 0;
	for (uint32_t i = profile->nodes->len; i--;) {
		uint32_t parent = profile_node(profile, i)->parent;
		room[i] += used[i];
		*(parent == PROFILE_NONE ? count : &room[parent]) += room[i];
	}
	struct visit *visits = g_new0(struct visit, *count);
	uint32_t next_root = 0;
	for (uint32_t i = 0; i < profile->nodes->len; i++) {
		if (!used[i])
			continue;
		uint32_t parent = profile_node(profile, i)->parent;
		uint32_t *next = parent == PROFILE_NONE ? &next_root : &room[parent];
		uint32_t position = *next;
		*next += room[i];
		visits[position] = (struct visit){i, *next};
		room[i] = position + 1;
	}
	return visits;
}

uint32_t *stacks_outermost(const struct profile *profile, const bool *used, const uint32_t *keys,
			   uint32_t key_count)
{
	uint32_t count;
	g_autofree struct visit *visits = stacks_preorder(profile, used, &count);
	g_autofree struct visit *open = g_new0(struct visit, key_count);
	uint32_t *outermost = g_new0(uint32_t, profile->nodes->len);
	for (uint32_t i = 0; i < count; i++) {
		struct visit *first = &open[keys[visits[i].node]];
		if (i >= first->end)
			*first = visits[i];
		outermost[visits[i].node] = first->node;
	}
	return outermost;
}
