// Passes over the tree of nodes. None recurses, so a stack's depth does not matter. The caller
// frees each array.
#pragma once

#include "profile/profile.h"

// The real function of each node.
uint32_t *stacks_functions(const struct profile *profile);

// Each node's self cost. All are 0 for PROFILE_NONE.
int64_t *stacks_self(const struct profile *profile, uint32_t metric);

// The sum of `self` over each node's subtree.
int64_t *stacks_totals(const struct profile *profile, const int64_t *self);

// Whether each node is on a stack that has a cost in `metric`, or in any for PROFILE_NONE.
bool *stacks_used(const struct profile *profile, uint32_t metric);

struct visit {
	uint32_t node;
	uint32_t end; // The position of the first visit after this node's subtree.
};

// The nodes that are `used`, depth first. Their number goes in `count`.
struct visit *stacks_preorder(const struct profile *profile, const bool *used, uint32_t *count);

// For each used node, the outermost frame of its stack that has the same key: the node itself,
// unless it is a recursive entry. Keys are below `key_count`.
uint32_t *stacks_outermost(const struct profile *profile, const bool *used, const uint32_t *keys,
			   uint32_t key_count);
