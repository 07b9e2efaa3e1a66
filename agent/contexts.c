// The tree of calling contexts, and the table of edges.
#include "agent/agent.h"

static struct context *context_at(const struct arena *arena, uint32_t offset)
{
	return arena_at(arena, offset);
}

static uint32_t find_child(const struct arena *arena, uint32_t parent, uint32_t function)
{
	uint32_t child = context_at(arena, parent)->first_child;
	while (child && context_at(arena, child)->function != function)
		child = context_at(arena, child)->next_sibling;
	return child;
}

static uint32_t add_child(struct arena *arena, uint32_t parent, uint32_t function, bool vital)
{
	const struct agent_function *known = function_of(arena, function);
	uint32_t child =
		arena_allocate(arena, known ? known->context_size : sizeof(struct context), vital);
	if (child) {
		struct context *above = context_at(arena, parent);
		*context_at(arena, child) =
			(struct context){function, parent, 0, above->first_child};
		__atomic_store_n(&above->first_child, child, __ATOMIC_RELEASE);
	}
	return child;
}

// Past the memory limit each function has one more context, so totals per arc stay exact.
static uint32_t other_context(struct arena *arena, uint32_t function)
{
	uint32_t found = find_child(arena, arena->other_contexts, function);
	if (!found)
		found = add_child(arena, arena->other_contexts, function, true);
	arena->lost |= !found;
	return found;
}

uint32_t context_enter(struct arena *arena, uint32_t parent, uint32_t function)
{
	if (!parent)
		return 0;
	uint32_t found = find_child(arena, parent, function);
	for (uint32_t at = parent; at && !found; at = context_at(arena, at)->parent)
		if (context_at(arena, at)->function == function)
			found = at;
	if (!found && context_at(arena, parent)->parent != arena->other_contexts)
		found = add_child(arena, parent, function, false);
	return found ? found : other_context(arena, function);
}

// The entry for this edge, or the empty one where it belongs. entry_hook searches in the same way.
static struct edge *find_edge(const struct arena *arena, union edge_table table, uint32_t parent,
			      uint32_t site, uint32_t function)
{
	struct edge *edges = arena_at(arena, table.offset);
	for (uint32_t at = __builtin_bswap32((site + function * 8 + parent) * HASH_FACTOR);; at++) {
		struct edge *edge = &edges[at & table.mask];
		if (!edge->parent ||
		    (edge->parent == parent && edge->site == site && edge->function == function))
			return edge;
	}
}

static bool make_room_for_edge(struct arena *arena, bool vital)
{
	union edge_table old = arena->edges;
	if (arena->edge_count < old.mask / 3)
		return true;
	union edge_table table = {.mask = 2 * old.mask + 1};
	table.offset =
		arena_allocate(arena, (table.mask + UINT64_C(1)) * sizeof(struct edge), vital);
	if (!table.offset)
		return vital && arena->edge_count < old.mask;
	const struct edge *edges = arena_at(arena, old.offset);
	for (const struct edge *edge = edges; edge <= edges + old.mask; edge++)
		if (edge->parent)
			*find_edge(arena, table, edge->parent, edge->site, edge->function) = *edge;
	__atomic_store_n(&arena->edges.both, table.both, __ATOMIC_RELEASE);
	return true;
}

static struct edge *edge_for(struct arena *arena, uint32_t parent, uint32_t site, uint32_t function)
{
	struct edge *edge = find_edge(arena, arena->edges, parent, site, function);
	if (edge->parent)
		return edge;
	if (!make_room_for_edge(arena, parent == arena->root || context_at(arena, parent)->parent ==
									arena->other_contexts))
		return NULL;
	const struct agent_function *callee = function_of(arena, function);
	uint32_t child = callee && callee->leaf ? parent : context_enter(arena, parent, function);
	if (!child)
		return NULL;
	edge = find_edge(arena, arena->edges, parent, site, function);
	*edge = (struct edge){.site = site, .function = function, .child = child};
	__atomic_store_n(&edge->parent, parent, __ATOMIC_RELEASE);
	arena->edge_count++;
	return edge;
}

uint32_t edge_add(struct arena *arena, uint32_t parent, uint32_t site, uint32_t function,
		  uint64_t calls)
{
	struct edge *edge = parent ? edge_for(arena, parent, site, function) : NULL;
	if (!edge && parent && parent != arena->root) {
		parent = other_context(arena, context_at(arena, parent)->function);
		edge = parent ? edge_for(arena, parent, site, function) : NULL;
	}
	if (!edge) {
		arena->lost = true;
		return 0;
	}
	edge->calls += calls;
	return edge->child;
}
