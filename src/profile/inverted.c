#include "profile/inverted.h"

#include "profile/stacks.h"

#include <math.h>

enum {
	BRANCH_LIMIT = 5000000
};

// Cost on its way out from the frames where it arose.
struct item {
	uint32_t node;
	uint32_t next; // In its branch's list, or PROFILE_NONE.
	int64_t value, calls;
};

// A branch that is still to be followed.
struct pending {
	uint32_t branch, first_item;
	uint32_t items_end; // Items from here on belong to branches that come before it.
	bool calls_known;   // For its callers.
};

struct inverter {
	const struct profile *profile;
	const struct figures *flat;	 // By function.
	uint32_t *functions, *outermost; // By node.
	uint32_t *item_of_node;		 // By node: its latest item, which may be stale.
	uint32_t *pending_of_function;	 // Likewise.
	uint32_t *depth_of_function; // Where it was first on the current path, which may be stale.
	GArray *path;		     // The functions from the root to the current branch.
	GArray *items, *pending, *branches;
	uint32_t first_new_item, first_new_pending;
};

static struct branch *branch_at(const struct inverter *inverter, uint32_t i)
{
	return ARRAY_AT(struct branch, inverter->branches, i);
}

static struct pending *find_branch(struct inverter *inverter, uint32_t parent, uint32_t function)
{
	uint32_t *at = &inverter->pending_of_function[function];
	if (*at < inverter->first_new_pending || *at >= inverter->pending->len ||
	    branch_at(inverter, ARRAY_AT(struct pending, inverter->pending, *at)->branch)
			    ->function != function) {
		*at = inverter->pending->len;
		struct pending pending = {inverter->branches->len, PROFILE_NONE};
		struct branch branch = {parent, function, inverter->path->len};
		g_array_append_val(inverter->pending, pending);
		g_array_append_val(inverter->branches, branch);
	}
	return ARRAY_AT(struct pending, inverter->pending, *at);
}

// Adds cost at `item.node` to the branch of that node's function under `parent`.
static void add_item(struct inverter *inverter, uint32_t parent, struct item item)
{
	struct pending *pending = find_branch(inverter, parent, inverter->functions[item.node]);
	struct figures *figures = &branch_at(inverter, pending->branch)->figures;
	figures->total = figures->self += item.value;
	figures->calls += item.calls;
	uint32_t *at = &inverter->item_of_node[item.node];
	if (*at >= inverter->first_new_item && *at < inverter->items->len &&
	    ARRAY_AT(struct item, inverter->items, *at)->node == item.node) {
		ARRAY_AT(struct item, inverter->items, *at)->value += item.value;
		ARRAY_AT(struct item, inverter->items, *at)->calls += item.calls;
		return;
	}
	item.next = pending->first_item;
	pending->first_item = *at = inverter->items->len;
	g_array_append_val(inverter->items, item);
}

static bool on_path(const struct inverter *inverter, uint32_t function)
{
	uint32_t depth = inverter->depth_of_function[function];
	return depth < inverter->path->len &&
	       *ARRAY_AT(uint32_t, inverter->path, depth) == function;
}

// Finishes the branches that were just added. `calls_known` is whether their calls are.
static void close_branches(struct inverter *inverter, bool calls_known)
{
	for (uint32_t i = inverter->first_new_pending; i < inverter->pending->len; i++) {
		struct pending *pending = ARRAY_AT(struct pending, inverter->pending, i);
		struct branch *branch = branch_at(inverter, pending->branch);
		uint32_t root =
			branch->depth ? *ARRAY_AT(uint32_t, inverter->path, 0) : branch->function;
		branch->figures.counted = calls_known && inverter->flat[root].counted;
		branch->figures.recursive = on_path(inverter, branch->function);
		pending->items_end = inverter->items->len;
		// Folding forgets who called a recursive function's inner frames.
		uint32_t detail = inverter->profile->call_detail;
		pending->calls_known = branch->depth
					       ? calls_known && detail == CALLS_BY_CONTEXT &&
							 !inverter->flat[branch->function].recursive
					       : detail != CALLS_BY_FUNCTION;
	}
}

static void follow(struct inverter *inverter, struct pending pending, bool measures_calls)
{
	struct branch branch = *branch_at(inverter, pending.branch);
	g_array_set_size(inverter->items, pending.items_end);
	g_array_append_val(g_array_set_size(inverter->path, branch.depth), branch.function);
	if (!branch.figures.recursive)
		inverter->depth_of_function[branch.function] = branch.depth;
	inverter->first_new_item = inverter->items->len;
	inverter->first_new_pending = inverter->pending->len;
	for (uint32_t i = pending.first_item; i != PROFILE_NONE;) {
		struct item item = *ARRAY_AT(struct item, inverter->items, i);
		i = item.next;
		item.node = branch.figures.recursive ? inverter->outermost[item.node] : item.node;
		item.node = profile_node(inverter->profile, item.node)->parent;
		item.calls = pending.calls_known ? item.calls : 0;
		item.value = measures_calls ? item.calls : item.value;
		if (item.node != PROFILE_NONE && (item.value || item.calls))
			add_item(inverter, pending.branch, item);
	}
	close_branches(inverter, pending.calls_known);
}

GArray *inverted_tree(const struct profile *profile, uint32_t metric, bool by_calls, double least,
		      GError **error)
{
	uint32_t count = profile->functions->len,
		 calls = profile_find_metric(profile, METRIC_CALLS);
	g_autofree struct figures *flat = tally_functions(profile, metric);
	g_autofree uint32_t *functions = stacks_functions(profile);
	g_autofree bool *used = stacks_used(profile, PROFILE_NONE);
	g_autofree uint32_t *outermost = stacks_outermost(profile, used, functions, count);
	g_autofree uint32_t *item_of_node = indices_new(profile->nodes->len),
			    *pending_of_function = indices_new(count),
			    *depth_of_function = indices_new(count);
	g_autoptr(GArray) path = ARRAY_NEW(uint32_t);
	g_autoptr(GArray) items = ARRAY_NEW(struct item);
	g_autoptr(GArray) pending = ARRAY_NEW(struct pending);
	g_autoptr(GArray) branches = ARRAY_NEW(struct branch);
	struct inverter inverter = {
		profile,	   flat, functions, outermost, item_of_node, pending_of_function,
		depth_of_function, path, items,	    pending,   branches};

	g_autofree int64_t *self = stacks_self(profile, metric),
			   *entries = stacks_self(profile, calls);
	for (uint32_t i = 0; i < profile->nodes->len; i++)
		if (self[i] || entries[i])
			add_item(&inverter, PROFILE_NONE,
				 (struct item){i, .value = self[i], .calls = entries[i]});
	close_branches(&inverter, true);
	while (pending->len && branches->len <= BRANCH_LIMIT) {
		struct pending next = *ARRAY_AT(struct pending, pending, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		const struct figures *figures = &branch_at(&inverter, next.branch)->figures;
		if (fabs((double)(by_calls ? figures->calls : figures->self)) >= least)
			follow(&inverter, next, metric == calls);
	}
	if (!pending->len)
		return g_steal_pointer(&branches);
	fail(error, ERROR_LIMIT, "the inverted tree has over 5 million rows: raise --min");
	return NULL;
}
