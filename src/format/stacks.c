#include "format/stacks.h"

#include "profile/stacks.h"

#include <string.h>

struct branch {
	const char *name;
	uint32_t parent;
	// The fields above identify it.
	uint32_t function;
	int64_t self, total;
};

struct builder {
	const struct profile *profile;
	GArray *branches;
	struct intern index;
};

static uint32_t add_branch(struct builder *builder, uint32_t parent, uint32_t function)
{
	struct branch branch = {profile_function(builder->profile, function)->name, parent,
				function};
	return intern_add(&builder->index, builder->branches, &branch);
}

static void add_costs(struct builder *builder, uint32_t metric)
{
	const struct profile *profile = builder->profile;
	uint32_t count = profile->nodes->len;
	g_autofree int64_t *self = stacks_self(profile, metric);
	g_autofree bool *used = stacks_used(profile, metric);
	g_autofree uint32_t *branch_of = g_new(uint32_t, count);
	for (uint32_t node = 0; node < count; node++) {
		if (!used[node])
			continue;
		uint32_t parent = profile_node(profile, node)->parent;
		branch_of[node] =
			add_branch(builder, parent == PROFILE_NONE ? parent : branch_of[parent],
				   profile_node_function(profile, node));
		ARRAY_AT(struct branch, builder->branches, branch_of[node])->self += self[node];
	}
}

static int by_parent_and_name(const void *a, const void *b)
{
	const struct branch *x = *(struct branch *const *)a, *y = *(struct branch *const *)b;
	// Adding 1 puts the outermost frames first.
	return COMPARE(x->parent + 1, y->parent + 1) ?: strcmp(x->name, y->name);
}

static GArray *rows_in_order(GArray *branches)
{
	struct branch *all = (struct branch *)branches->data;
	uint32_t count = branches->len;
	g_autofree uint32_t *size = g_new0(uint32_t, count);
	g_autofree struct branch **sorted = g_new(struct branch *, count + 1);
	for (uint32_t i = count; i--;) {
		sorted[i] = &all[i];
		size[i]++;
		all[i].total += all[i].self;
		if (all[i].parent != PROFILE_NONE) {
			size[all[i].parent] += size[i];
			all[all[i].parent].total += all[i].total;
		}
	}
	qsort(sorted, count, sizeof(struct branch *), by_parent_and_name);

	// A parent is placed before its children, and each child after its siblings' subtrees.
	GArray *rows = g_array_set_size(ARRAY_NEW(struct stack_row), count);
	g_autofree uint32_t *place = g_new0(uint32_t, count);
	for (uint32_t i = 0, next = 0, depth = 0; i < count; i++) {
		const struct branch *branch = sorted[i];
		if (i && branch->parent != sorted[i - 1]->parent) {
			next = place[branch->parent] + 1;
			depth = ARRAY_AT(struct stack_row, rows, next - 1)->depth + 1;
		}
		place[branch - all] = next;
		*ARRAY_AT(struct stack_row, rows, next) = (struct stack_row){
			branch->function, depth, size[branch - all], branch->self, branch->total};
		next += size[branch - all];
	}
	return rows;
}

GArray *stacks_by_name(const struct profile *profile, uint32_t metric)
{
	g_autoptr(GArray) branches = ARRAY_NEW(struct branch);
	struct builder builder = {profile, branches, {offsetof(struct branch, function)}};
	add_costs(&builder, metric);
	intern_reset(&builder.index);
	return rows_in_order(branches);
}

void stacks_trim_calls(struct profile *profile)
{
	uint32_t calls = profile_find_metric(profile, METRIC_CALLS);
	ARRAY_EACH(struct cost, cost, profile->costs) {
		if (cost->metric != calls || profile->call_detail == CALLS_BY_CONTEXT)
			continue;
		struct node callee = *profile_node(profile, cost->node);
		uint32_t caller = PROFILE_NONE;
		if (profile->call_detail == CALLS_BY_ARC && callee.parent != PROFILE_NONE)
			caller = profile_add_node(profile, PROFILE_NONE,
						  profile_node(profile, callee.parent)->location);
		else
			cost->site = PROFILE_NONE;
		cost->node = profile_add_node(profile, caller, callee.location);
	}
}
