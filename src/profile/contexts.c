#include "profile/contexts.h"

#include "profile/stacks.h"

// What entering a frame changed, so that leaving it can be undone.
struct frame {
	uint32_t end;  // As in struct visit.
	uint32_t home; // The context that its callees hang under.
	uint32_t earlier_on_path, earlier_latest;
};

// A context's first few children are in a list, and only the rest in a hash table. The list was
// touched a moment ago, while a table of a million contexts misses the cache every time.
enum {
	LISTED_CHILDREN = 16
};

struct links {
	uint32_t first_child, next_sibling; // 0 for none, as the first context is no child.
};

struct hashed_child {
	uint32_t parent, function, context;
};

struct folder {
	struct contexts *contexts;
	struct links *links; // By context.
	GArray *hashed;	     // Of struct hashed_child.
	struct intern index;
	uint32_t *path;	  // The current folded path, by depth.
	uint32_t *latest; // By function: its innermost frame's home, or PROFILE_NONE.
};

// A function that is on the folded path is there as the home of its innermost frame.
static uint32_t find_ancestor(const struct folder *folder, uint32_t function, uint32_t depth)
{
	uint32_t candidate = folder->latest[function];
	if (candidate == PROFILE_NONE)
		return PROFILE_NONE;
	uint32_t at = contexts_at(folder->contexts, candidate)->depth;
	return at < depth && folder->path[at] == candidate ? candidate : PROFILE_NONE;
}

// The index that the child has, or else the next one, which it must then be given.
static uint32_t find_child(struct folder *folder, uint32_t parent, uint32_t function)
{
	uint32_t next = folder->contexts->all->len;
	if (parent != PROFILE_NONE) {
		uint32_t *link = &folder->links[parent].first_child;
		for (int i = 0; i < LISTED_CHILDREN; i++) {
			*link = *link ?: next;
			if (*link == next ||
			    contexts_at(folder->contexts, *link)->function == function)
				return *link;
			link = &folder->links[*link].next_sibling;
		}
	}
	uint32_t at = intern_add(&folder->index, folder->hashed,
				 &(struct hashed_child){parent, function, next});
	return ARRAY_AT(struct hashed_child, folder->hashed, at)->context;
}

static struct frame enter(struct folder *folder, struct visit visit, uint32_t parent,
			  uint32_t function)
{
	struct contexts *contexts = folder->contexts;
	uint32_t depth = parent == PROFILE_NONE ? 0 : contexts_at(contexts, parent)->depth + 1;
	struct context context = {parent, function, depth, find_ancestor(folder, function, depth)};
	contexts->of_node[visit.node] = find_child(folder, parent, function);
	if (contexts->of_node[visit.node] == contexts->all->len)
		g_array_append_val(contexts->all, context);
	uint32_t home = contexts_home(contexts, contexts->of_node[visit.node]);
	uint32_t *on_path = &folder->path[contexts_at(contexts, home)->depth];
	struct frame frame = {visit.end, home, *on_path, folder->latest[function]};
	*on_path = folder->latest[function] = home;
	return frame;
}

static void leave(struct folder *folder, const struct frame *frame)
{
	const struct context *home = contexts_at(folder->contexts, frame->home);
	folder->path[home->depth] = frame->earlier_on_path;
	folder->latest[home->function] = frame->earlier_latest;
}

struct contexts *contexts_new(const struct profile *profile)
{
	struct contexts *contexts = g_new(struct contexts, 1);
	*contexts = (struct contexts){profile, ARRAY_NEW(struct context),
				      stacks_used(profile, PROFILE_NONE),
				      g_new0(uint32_t, profile->nodes->len)};
	uint32_t count;
	g_autofree struct visit *visits = stacks_preorder(profile, contexts->used, &count);
	g_autofree uint32_t *functions = stacks_functions(profile);
	g_autofree uint32_t *path = g_new0(uint32_t, count);
	g_autofree uint32_t *latest = indices_new(profile->functions->len);
	g_autofree struct frame *stack = g_new(struct frame, count);
	g_autofree struct links *links = g_new0(struct links, count);
	g_autoptr(GArray) hashed = ARRAY_NEW(struct hashed_child);
	struct folder folder = {contexts, links, hashed, {offsetof(struct hashed_child, context)},
				path,	  latest};
	for (uint32_t i = 0, depth = 0; i < count; i++, depth++) {
		while (depth && stack[depth - 1].end <= i)
			leave(&folder, &stack[--depth]);
		stack[depth] =
			enter(&folder, visits[i], depth ? stack[depth - 1].home : PROFILE_NONE,
			      functions[visits[i].node]);
	}
	intern_reset(&folder.index);
	contexts->outermost =
		stacks_outermost(profile, contexts->used, contexts->of_node, contexts->all->len);
	return contexts;
}

void contexts_free(struct contexts *contexts)
{
	g_array_unref(contexts->all);
	g_free(contexts->used);
	g_free(contexts->of_node);
	g_free(contexts->outermost);
	g_free(contexts);
}

int64_t *contexts_entries(const struct contexts *contexts, uint32_t metric)
{
	int64_t *values = g_new0(int64_t, contexts->all->len);
	ARRAY_EACH(struct cost, cost, contexts->profile->costs)
		if (cost->metric == metric)
			values[contexts->of_node[cost->node]] += cost->value;
	return values;
}

int64_t *contexts_self(const struct contexts *contexts, uint32_t metric)
{
	int64_t *values = contexts_entries(contexts, metric);
	for (uint32_t i = 0; i < contexts->all->len; i++) {
		int64_t value = values[i];
		values[i] = 0;
		values[contexts_home(contexts, i)] += value;
	}
	return values;
}

int64_t *contexts_totals(const struct contexts *contexts, uint32_t metric)
{
	const struct profile *profile = contexts->profile;
	g_autofree int64_t *self = stacks_self(profile, metric);
	g_autofree int64_t *totals = stacks_totals(profile, self);
	int64_t *values = g_new0(int64_t, contexts->all->len);
	for (uint32_t i = 0; i < profile->nodes->len; i++)
		if (contexts->used[i] && contexts->outermost[i] == i)
			values[contexts->of_node[i]] += totals[i];
	return values;
}

char *contexts_path(const struct contexts *contexts, uint32_t context, const char *separator)
{
	g_autofree const char **names =
		g_new0(const char *, contexts_at(contexts, context)->depth + 2);
	for (; context != PROFILE_NONE; context = contexts_at(contexts, context)->parent) {
		const struct context *frame = contexts_at(contexts, context);
		names[frame->depth] = profile_function(contexts->profile, frame->function)->name;
	}
	return g_strjoinv(separator, (char **)names);
}
