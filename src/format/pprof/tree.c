#include "format/pprof/tree.h"

struct branch {
	struct node key;
	uint32_t node;
};

struct tree tree_new(struct profile *profile)
{
	return (struct tree){profile->nodes, ARRAY_NEW(struct branch), {sizeof(struct node)}};
}

void tree_clear(struct tree *tree)
{
	g_array_unref(tree->branches);
	intern_reset(&tree->index);
}

// The index that the node has, or will have when it is appended.
static uint32_t find_node(struct tree *tree, struct node key)
{
	uint32_t next = key.parent + 1; // PROFILE_NONE wraps to 0.
	if (next == tree->nodes->len)
		return next;
	const struct node *node = ARRAY_AT(struct node, tree->nodes, next);
	if (node->parent == key.parent && node->location == key.location)
		return next;
	uint32_t row =
		intern_add(&tree->index, tree->branches, &(struct branch){key, tree->nodes->len});
	return ARRAY_AT(struct branch, tree->branches, row)->node;
}

uint32_t tree_add(struct tree *tree, const uint64_t *locations, uint32_t count)
{
	uint32_t node = PROFILE_NONE, end = tree->nodes->len;
	for (; count; count--) {
		uint32_t child = find_node(tree, (struct node){node, locations[count - 1]});
		if (child == end)
			break;
		node = child;
	}
	g_array_set_size(tree->nodes, end + count);
	for (; count; node = end++)
		*ARRAY_AT(struct node, tree->nodes, end) = (struct node){node, locations[--count]};
	return node;
}
