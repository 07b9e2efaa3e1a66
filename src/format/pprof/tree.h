// Adds whole stacks to a profile that gets its nodes in no other way.
//
// Stacks soon part from all earlier ones, so most nodes come right after their parent. Those are
// found without a search and only the rest are indexed. On a large profile that takes a third of
// the time of profile_add_node.
#pragma once

#include "profile/profile.h"

struct tree {
	GArray *nodes; // The profile's.
	GArray *branches;
	struct intern index;
};

struct tree tree_new(struct profile *profile);
void tree_clear(struct tree *tree);

// The node for a stack of at least one location, leaf first.
uint32_t tree_add(struct tree *tree, const uint64_t *locations, uint32_t count);
