#include "profile/estimate.h"

#include "profile/graph.h"
#include "profile/import.h"

#include <math.h>

// A part of a function's cost, on its way to a node.
struct part {
	uint32_t parent, function;
	double share;
};

struct estimator {
	struct profile *out;
	const struct graph *graph;
	uint32_t metric;
	double least;	 // The smallest cost that gets a path of its own.
	uint32_t *whole; // By function: its location.
	double *placed;	 // By function: the share of it that has nodes.
	double *pooled;	 // By function: the share of it that was too small.
};

// Rounds the running sum rather than each part, so that the parts add up exactly.
static int64_t cost_so_far(int64_t self, double share)
{
	return share > 1 - 1e-9 ? self : (int64_t)roundl((long double)self * share);
}

static void place(struct estimator *estimator, struct part first)
{
	g_autoptr(GArray) parts = ARRAY_NEW(struct part);
	g_array_append_val(parts, first);
	while (parts->len) {
		struct part part = *ARRAY_AT(struct part, parts, parts->len - 1);
		g_array_set_size(parts, parts->len - 1);
		const struct vertex *vertex = &estimator->graph->vertices[part.function];
		uint32_t node = profile_add_node(estimator->out, part.parent,
						 estimator->whole[part.function]);
		double *placed = &estimator->placed[part.function];
		int64_t before = cost_so_far(vertex->self, *placed);
		*placed += part.share;
		int64_t value = cost_so_far(vertex->self, *placed) - before;
		if (value)
			profile_add_cost(estimator->out,
					 (struct cost){node, estimator->metric, PROFILE_NONE,
						       PROFILE_NONE, value});
		for (uint32_t i = vertex->first_edge; i < vertex->end_edge; i++) {
			const struct edge *edge = graph_edge(estimator->graph, i);
			struct part next = {node, edge->callee, part.share * edge->share};
			if (next.share * estimator->graph->vertices[edge->callee].weight >
			    estimator->least)
				g_array_append_val(parts, next);
			else
				estimator->pooled[edge->callee] += next.share;
		}
	}
}

static void estimate_metric(struct estimator estimator, const struct profile *profile)
{
	uint32_t count = profile->functions->len;
	g_autoptr(Graph) graph = graph_new(profile, estimator.metric, NULL, count);
	g_autofree double *placed = g_new0(double, count), *pooled = g_new0(double, count);
	estimator.graph = graph;
	estimator.placed = placed;
	estimator.pooled = pooled;
	for (uint32_t i = 0; i < count; i++)
		estimator.least += fabs((double)graph->vertices[i].self) / 1e5;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t function = graph->order[i];
		if (graph->vertices[function].weight == 0)
			continue;
		if (graph->vertices[function].root_share > 0)
			place(&estimator, (struct part){PROFILE_NONE, function,
							graph->vertices[function].root_share});
		if (pooled[function] > 0)
			place(&estimator, (struct part){profile_placeholder_node(
								estimator.out, "[other contexts]"),
							function, pooled[function]});
	}
}

static void add_calls(struct profile *out, const struct profile *profile, const uint32_t *whole)
{
	uint32_t calls = profile_find_metric(profile, METRIC_CALLS);
	ARRAY_EACH(struct arc, arc, profile->arcs) {
		if (arc->metric != calls)
			continue;
		uint32_t node = profile_arc_caller(profile, arc);
		if (node != PROFILE_NONE)
			node = profile_add_node(out, PROFILE_NONE, whole[node]);
		node = profile_add_node(out, node, whole[arc->callee]);
		profile_add_cost(
			out, (struct cost){node, calls, PROFILE_NONE, PROFILE_NONE, arc->value});
	}
	ARRAY_EACH(struct cost, cost, profile->costs) {
		if (cost->metric != calls)
			continue;
		uint32_t node = profile_add_node(out, PROFILE_NONE,
						 whole[profile_node_function(profile, cost->node)]);
		profile_add_cost(
			out, (struct cost){node, calls, PROFILE_NONE, PROFILE_NONE, cost->value});
	}
}

struct profile *profile_estimate_stacks(const struct profile *profile, uint32_t metric)
{
	struct profile *out = import_names(profile);
	out->call_detail = MAX(profile->call_detail, CALLS_BY_ARC);
	g_autofree uint32_t *whole = g_new(uint32_t, profile->functions->len);
	for (uint32_t i = 0; i < profile->functions->len; i++)
		whole[i] = profile_function_location(out, i);
	for (uint32_t i = 0; i < profile->metrics->len; i++) {
		if (i == profile_find_metric(profile, METRIC_CALLS)) {
			add_calls(out, profile, whole);
		} else if (metric == PROFILE_NONE || metric == i) {
			estimate_metric((struct estimator){out, .metric = i, .whole = whole},
					profile);
			profile_metric(out, i)->total_kind = METRIC_ESTIMATED;
		}
	}
	return out;
}
