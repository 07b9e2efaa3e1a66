// The calling-context tree of real functions, with recursion folded. It is where the two kinds of
// path in the model meet: a whole stack is folded here just as calls were when they were counted.
//
// A context's total is measured, not summed from its children: it holds each cost whose stack
// passed through it, once. So under recursion siblings can add up to more than their parent.
#pragma once

#include "profile/profile.h"

struct context {
	uint32_t parent; // A lower index, or PROFILE_NONE.
	uint32_t function;
	uint32_t depth;
	// If the function is already on the path, this is a leaf, and its own cost and its callees
	// are at that ancestor. Otherwise PROFILE_NONE.
	uint32_t folds_to;
};

struct contexts {
	const struct profile *profile;
	GArray *all;	     // Of struct context.
	bool *used;	     // By node: it is on a stack with some cost.
	uint32_t *of_node;   // The context that each used node enters.
	uint32_t *outermost; // By node, as stacks_outermost gives it for `of_node`.
};

// Borrows `profile`, which must have stacks.
struct contexts *contexts_new(const struct profile *profile);
void contexts_free(struct contexts *contexts);

typedef struct contexts Contexts;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Contexts, contexts_free)

static inline const struct context *contexts_at(const struct contexts *contexts, uint32_t i)
{
	return ARRAY_AT(struct context, contexts->all, i);
}

// The context that holds the own cost and the callees of context `i`.
static inline uint32_t contexts_home(const struct contexts *contexts, uint32_t i)
{
	uint32_t ancestor = contexts_at(contexts, i)->folds_to;
	return ancestor == PROFILE_NONE ? i : ancestor;
}

// Each gives an array by context, which the caller frees. The metric may be PROFILE_NONE.
int64_t *contexts_self(const struct contexts *contexts, uint32_t metric);
int64_t *contexts_totals(const struct contexts *contexts, uint32_t metric);
// For a metric of calls, which stay on the leaf of a recursive call.
int64_t *contexts_entries(const struct contexts *contexts, uint32_t metric);

// The functions of a context, outermost first, joined by `separator`. The caller frees it.
char *contexts_path(const struct contexts *contexts, uint32_t context, const char *separator);
