#include "profile/select.h"

#include "profile/graph.h"

#include <math.h>

// The part of each function's invocations that is at or under a hit.
static double *shares_under(const struct graph *graph, const GArray *sets)
{
	double *under = g_new0(double, graph->count);
	for (uint32_t i = 0; i < graph->count; i++) {
		uint32_t function = graph->order[i];
		const struct vertex *vertex = &graph->vertices[function];
		if (select_hits(sets, PROFILE_NONE, function))
			under[function] = 1;
		for (uint32_t j = vertex->first_edge; j < vertex->end_edge; j++) {
			const struct edge *edge = graph_edge(graph, j);
			under[edge->callee] +=
				edge->share *
				(select_hits(sets, function, edge->callee) ? 1 : under[function]);
		}
	}
	return under;
}

// The part of each function's total that goes on to meet a hit.
static double *shares_ahead(const struct graph *graph, const GArray *sets)
{
	double *ahead = g_new0(double, graph->count);
	for (uint32_t i = graph->count; i--;) {
		uint32_t function = graph->order[i];
		const struct vertex *vertex = &graph->vertices[function];
		for (uint32_t j = vertex->first_edge; vertex->weight > 0 && j < vertex->end_edge;
		     j++) {
			const struct edge *edge = graph_edge(graph, j);
			double part =
				edge->share * graph->vertices[edge->callee].weight / vertex->weight;
			ahead[function] += part * (select_hits(sets, function, edge->callee)
							   ? 1
							   : ahead[edge->callee]);
		}
	}
	return ahead;
}

// Keeps the part of `value` that is `selected`, or the rest. True if that splits it.
static bool scale(int64_t *value, double selected, bool keep)
{
	int64_t whole = *value,
		part = selected > 1 - 1e-9 ? whole : llroundl((long double)whole * selected);
	*value = keep ? part : whole - part;
	return part != 0 && part != whole;
}

static void select_metric(struct profile *profile, uint32_t metric, const GArray *sets, bool keep)
{
	g_autoptr(Graph) graph = graph_new(profile, metric, NULL, profile->functions->len);
	g_autofree double *under = shares_under(graph, sets), *ahead = shares_ahead(graph, sets);
	struct metric *kinds = profile_metric(profile, metric);
	ARRAY_EACH(struct cost, cost, profile->costs)
		if (cost->metric == metric &&
		    scale(&cost->value, under[profile_node_function(profile, cost->node)], keep))
			kinds->kind = kinds->total_kind = METRIC_ESTIMATED;
	ARRAY_EACH(struct arc, arc, profile->arcs) {
		if (arc->metric != metric)
			continue;
		uint32_t caller = profile_arc_caller(profile, arc);
		double above = caller == PROFILE_NONE ? 0 : under[caller];
		above = select_hits(sets, caller, arc->callee) ? 1 : above;
		if (scale(&arc->value, above + (1 - above) * ahead[arc->callee], keep))
			kinds->total_kind = METRIC_ESTIMATED;
	}
}

enum side {
	OUTSIDE = 1,
	INSIDE = 2,
};

// For each function, whether some path reaches it without a hit, and whether some does with one.
static uint8_t *find_sides(const struct graph *graph, const GArray *sets)
{
	uint8_t *sides = g_new0(uint8_t, graph->count);
	g_autoptr(GArray) changed = ARRAY_NEW(uint32_t);
	for (uint32_t i = 0; i < graph->count; i++) {
		if (graph->vertices[i].root_share > 0) {
			sides[i] = select_hits(sets, PROFILE_NONE, i) ? INSIDE : OUTSIDE;
			g_array_append_val(changed, i);
		}
	}
	for (uint32_t i = 0; i < changed->len; i++) {
		uint32_t function = *ARRAY_AT(uint32_t, changed, i);
		const struct vertex *vertex = &graph->vertices[function];
		for (uint32_t j = vertex->first_edge; j < vertex->end_edge; j++) {
			uint32_t callee = graph_edge(graph, j)->callee;
			uint8_t side =
				select_hits(sets, function, callee) ? INSIDE : sides[function];
			if (side & ~sides[callee])
				g_array_append_val(changed, callee);
			sides[callee] |= side;
		}
	}
	return sides;
}

static void select_calls(struct profile *profile, uint32_t calls, const GArray *sets, bool keep)
{
	g_autoptr(Graph) graph = graph_new(profile, calls, NULL, profile->functions->len);
	g_autofree uint8_t *sides = find_sides(graph, sets);
	uint8_t wanted = keep ? INSIDE : OUTSIDE;
	ARRAY_EACH(struct arc, arc, profile->arcs) {
		if (arc->metric != calls)
			continue;
		uint32_t caller = profile_arc_caller(profile, arc);
		uint8_t side = caller == PROFILE_NONE ? OUTSIDE : sides[caller];
		side = select_hits(sets, caller, arc->callee) ? INSIDE : side;
		if (side == (INSIDE | OUTSIDE) && arc->value)
			select_lose_count(profile, arc->callee);
		arc->value = side == wanted ? arc->value : 0;
	}
	ARRAY_EACH(struct cost, cost, profile->costs)
		if (cost->metric == calls &&
		    select_hits(sets, PROFILE_NONE, profile_node_function(profile, cost->node)) !=
			    keep)
			cost->value = 0;
}

void select_arcs(struct profile *profile, const GArray *sets, bool keep)
{
	// Calls go last, since shares can rest on them.
	uint32_t calls = profile_find_metric(profile, METRIC_CALLS);
	for (uint32_t i = 0; i < profile->metrics->len; i++)
		if (i != calls)
			select_metric(profile, i, sets, keep);
	if (calls != PROFILE_NONE)
		select_calls(profile, calls, sets, keep);
	g_array_set_size(profile->samples, 0);
}
