// The tree of calling contexts, and the table of edges.
#include "agent/agent.h"

// A context's list of children is searched only this far. Those further down have an edge too.
enum {
	LISTED_CHILDREN = 32
};

static struct context *context_at(const struct arena *arena, uint32_t offset)
{
	return arena_at(arena, offset);
}

// The entry for this edge, or the empty one where it belongs.
static struct edge *find_edge(const struct arena *arena, union edge_table table, uint32_t parent,
			      uint32_t site, uint32_t function)
{
	struct edge *edges = arena_at(arena, table.offset);
	for (uint32_t at = edge_hash(parent, site, function);; at++) {
		struct edge *edge = &edges[at & table.mask];
		if (!edge->parent || (edge->parent == parent && edge->site == site &&
				      edge->callee.function == function))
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
			*find_edge(arena, table, edge->parent, edge->site, edge->callee.function) =
				*edge;
	__atomic_store_n(&arena->edges.both, table.both, __ATOMIC_RELEASE);
	return true;
}

static struct callee *add_edge(struct arena *arena, struct edge new, bool vital)
{
	if (!make_room_for_edge(arena, vital))
		return NULL;
	struct edge *edge =
		find_edge(arena, arena->edges, new.parent, new.site, new.callee.function);
	*edge = (struct edge){.site = new.site, .callee = new.callee};
	__atomic_store_n(&edge->parent, new.parent, __ATOMIC_RELEASE);
	arena->edge_count++;
	return &edge->callee;
}

// If there is none, `*last` gets the child that a new one would push beyond the search, or 0.
static uint32_t find_child(const struct arena *arena, uint32_t parent, uint32_t function,
			   uint32_t *last)
{
	uint32_t child = context_at(arena, parent)->first_child;
	for (int seen = 1; child && context_at(arena, child)->function != function; seen++) {
		if (seen == LISTED_CHILDREN) {
			*last = child;
			return find_edge(arena, arena->edges, parent, CODE_CHILD, function)
				->callee.child;
		}
		child = context_at(arena, child)->next_sibling;
	}
	return child;
}

static uint32_t add_child(struct arena *arena, uint32_t parent, uint32_t function, uint32_t last,
			  bool vital)
{
	const struct agent_function *known = function_of(arena, function);
	uint32_t child =
		arena_allocate(arena, known ? known->context_size : sizeof(struct context), vital);
	if (!child ||
	    (last &&
	     !add_edge(arena,
		       (struct edge){CODE_CHILD, parent, {context_at(arena, last)->function, last}},
		       vital)))
		return 0;
	struct context *above = context_at(arena, parent);
	*context_at(arena, child) = (struct context){function, parent, 0, above->first_child};
	__atomic_store_n(&above->first_child, child, __ATOMIC_RELEASE);
	return child;
}

// Past the memory limit each function has one more context, so totals per arc stay exact.
static uint32_t other_context(struct arena *arena, uint32_t function)
{
	uint32_t last = 0, found = find_child(arena, arena->other_contexts, function, &last);
	if (!found)
		found = add_child(arena, arena->other_contexts, function, last, true);
	arena->lost |= !found;
	return found;
}

uint32_t context_enter(struct arena *arena, uint32_t parent, uint32_t function)
{
	if (!parent)
		return 0;
	uint32_t last = 0, found = find_child(arena, parent, function, &last);
	for (uint32_t at = parent; at && !found; at = context_at(arena, at)->parent)
		if (context_at(arena, at)->function == function)
			found = at;
	if (!found && context_at(arena, parent)->parent != arena->other_contexts)
		found = add_child(arena, parent, function, last, false);
	return found ? found : other_context(arena, function);
}

// The offset of the site's struct callee in `parent`'s row, if that is free or `function`'s; or 0.
static uint32_t open_cell(const struct arena *arena, uint32_t parent, uint32_t site_id,
			  uint32_t function)
{
	const struct site *site = site_of(arena, site_id);
	if (!site || !site->open_cell)
		return 0;
	const struct agent_module *module = module_of(arena, site_id);
	if (context_at(arena, parent)->function !=
	    module->code_id + module->functions[site->function].start)
		return 0;
	const struct callee *cell = arena_at(arena, parent + site->open_cell);
	return !cell->function || cell->function == function ? parent + site->open_cell : 0;
}

static struct callee *callee_for(struct arena *arena, uint32_t parent, uint32_t site,
				 uint32_t function)
{
	struct edge *edge = find_edge(arena, arena->edges, parent, site, function);
	if (edge->parent)
		return &edge->callee;
	uint32_t cell = open_cell(arena, parent, site, function);
	if (cell && ((struct callee *)arena_at(arena, cell))->function)
		return arena_at(arena, cell);
	const struct agent_function *known = function_of(arena, function);
	uint32_t child = known && known->leaf ? parent : context_enter(arena, parent, function);
	if (!child)
		return NULL;
	if (!cell)
		return add_edge(arena, (struct edge){site, parent, {function, child}},
				parent == arena->root ||
					context_at(arena, parent)->parent == arena->other_contexts);
	struct callee *callee = arena_at(arena, cell);
	callee->child = child;
	__atomic_store_n(&callee->function, function, __ATOMIC_RELEASE);
	return callee;
}

uint32_t edge_add(struct arena *arena, uint32_t parent, uint32_t site, uint32_t function,
		  uint64_t calls)
{
	struct callee *callee = parent ? callee_for(arena, parent, site, function) : NULL;
	if (!callee && parent && parent != arena->root) {
		parent = other_context(arena, context_at(arena, parent)->function);
		callee = parent ? callee_for(arena, parent, site, function) : NULL;
	}
	if (!callee) {
		arena->lost = true;
		return 0;
	}
	callee->calls += calls;
	return callee->child;
}
