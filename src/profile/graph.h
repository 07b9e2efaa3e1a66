// The call graph of a profile without stacks, for one metric. A vertex is a group of functions.
#pragma once

#include "profile/profile.h"

struct edge {
	uint32_t caller, callee; // Vertices. The caller may be PROFILE_NONE.
	int64_t value, calls;
	bool backward; // It closes a cycle. Without such edges the graph has none.
	// The part of the callee's cost that is taken to arise through this edge: 0 if it is
	// backward. The shares of the edges into a vertex add up to 1, if any is not backward.
	double share;
};

struct vertex {
	int64_t self;
	// Arcs inside a cycle count nested calls again, so there it is an estimate.
	int64_t total;
	uint32_t first_edge, end_edge; // Its calls, the costliest first.
	uint32_t component;	       // Equal for vertices that can reach each other.
	bool in_cycle;		       // With some other vertex.
	bool calls_itself;
	double weight; // The size of its total, if its callees' costs are shared out by the edges.
	double root_share; // The part of its cost that has no known caller.
};

struct graph {
	uint32_t count;
	struct vertex *vertices;
	GArray *edges;
	uint32_t
		*order; // The vertices, with each caller before its callees but for backward edges.
};

// `groups` gives each function's vertex, below `count`. NULL makes a vertex of each function.
struct graph *graph_new(const struct profile *profile, uint32_t metric, const uint32_t *groups,
			uint32_t count);
void graph_free(struct graph *graph);

// Sets the components, the order and the backward edges of a graph whose edges are in place. The
// search starts at uncalled vertices and follows edges in order. A component is named after the
// member that it entered first.
void graph_find_cycles(struct graph *graph);

typedef struct graph Graph;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_free)

static inline struct edge *graph_edge(const struct graph *graph, uint32_t i)
{
	return ARRAY_AT(struct edge, graph->edges, i);
}
