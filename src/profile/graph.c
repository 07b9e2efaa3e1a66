#include "profile/graph.h"

#include <math.h>

static uint32_t vertex_of(const uint32_t *groups, uint32_t function)
{
	return groups && function != PROFILE_NONE ? groups[function] : function;
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;
	return COMPARE(a->caller, b->caller) ?: COMPARE(b->value, a->value) ?: COMPARE(b->calls, a->calls);
}

static void add_edges(struct graph *graph, const struct profile *profile, uint32_t metric,
		      const uint32_t *groups)
{
	uint32_t calls = profile_find_metric(profile, METRIC_CALLS);
	struct intern index = {offsetof(struct edge, value)};
	ARRAY_EACH(struct arc, arc, profile->arcs) {
		struct edge key = {vertex_of(groups, profile_arc_caller(profile, arc)),
				   vertex_of(groups, arc->callee)};
		uint32_t row = intern_add(&index, graph->edges, &key);
		struct edge *edge = graph_edge(graph, row);
		if (arc->metric == calls)
			edge->calls += arc->value;
		else if (arc->metric == metric)
			edge->value += arc->value;
	}
	intern_reset(&index);
	g_array_sort(graph->edges, compare_edges);
	for (uint32_t i = 0; i < graph->edges->len; i++) {
		if (graph_edge(graph, i)->caller == PROFILE_NONE)
			break;
		struct vertex *caller = &graph->vertices[graph_edge(graph, i)->caller];
		if (!caller->end_edge)
			caller->first_edge = i;
		caller->end_edge = i + 1;
	}
}

// The state of Tarjan's search for strongly connected components.
struct search {
	struct mark {
		uint32_t number, low; // 0 until it is found.
		uint32_t parent, next_edge;
		uint32_t below; // On the stack of vertices that have no component yet.
		bool on_path, pending;
	} * marks;
	uint32_t found, finished, top;
};

static void enter(struct graph *graph, struct search *search, uint32_t vertex, uint32_t parent)
{
	search->found++;
	search->marks[vertex] = (struct mark){
		search->found, search->found, parent, graph->vertices[vertex].first_edge,
		search->top,   true,	      true};
	search->top = vertex;
}

static void leave(struct graph *graph, struct search *search, uint32_t vertex)
{
	struct mark *mark = &search->marks[vertex];
	mark->on_path = false;
	graph->order[graph->count - ++search->finished] = vertex;
	if (mark->low != mark->number) {
		struct mark *parent = &search->marks[mark->parent];
		parent->low = MIN(parent->low, mark->low);
		return;
	}
	bool several = search->top != vertex;
	while (mark->pending) {
		graph->vertices[search->top].component = vertex;
		graph->vertices[search->top].in_cycle = several;
		search->marks[search->top].pending = false;
		search->top = search->marks[search->top].below;
	}
}

static void search_from(struct graph *graph, struct search *search, uint32_t vertex)
{
	if (search->marks[vertex].number)
		return;
	enter(graph, search, vertex, PROFILE_NONE);
	while (vertex != PROFILE_NONE) {
		struct mark *mark = &search->marks[vertex];
		if (mark->next_edge == graph->vertices[vertex].end_edge) {
			leave(graph, search, vertex);
			vertex = mark->parent;
			continue;
		}
		struct edge *edge = graph_edge(graph, mark->next_edge++);
		const struct mark *callee = &search->marks[edge->callee];
		if (!callee->number) {
			enter(graph, search, edge->callee, vertex);
			vertex = edge->callee;
		} else if (callee->pending) {
			edge->backward = callee->on_path;
			mark->low = MIN(mark->low, callee->number);
		}
	}
}

void graph_find_cycles(struct graph *graph)
{
	g_autofree struct mark *marks = g_new0(struct mark, graph->count);
	g_autofree bool *called = g_new0(bool, graph->count);
	ARRAY_EACH(struct edge, edge, graph->edges) {
		if (edge->caller == edge->callee)
			graph->vertices[edge->callee].calls_itself = true;
		else if (edge->caller != PROFILE_NONE)
			called[edge->callee] = true;
	}
	// Starting where the program did makes the backward edges those that really recurse.
	struct search search = {marks};
	for (uint32_t i = 0; i < graph->count; i++)
		if (!called[i])
			search_from(graph, &search, i);
	ARRAY_EACH(struct edge, edge, graph->edges)
		if (edge->caller == PROFILE_NONE)
			search_from(graph, &search, edge->callee);
	for (uint32_t i = 0; i < graph->count; i++)
		search_from(graph, &search, i);
}

// Measured arcs into a function give its total. Otherwise it is what it and its callees cost.
static void add_totals(struct graph *graph, const bool *measured)
{
	// No member of a cycle can cost more than the whole cycle does.
	g_autofree int64_t *whole = g_new0(int64_t, graph->count);
	for (uint32_t i = 0; i < graph->count; i++) {
		struct vertex *vertex = &graph->vertices[i];
		vertex->total = vertex->self;
		whole[vertex->component] += vertex->self;
		for (uint32_t j = vertex->first_edge; j < vertex->end_edge; j++) {
			const struct edge *edge = graph_edge(graph, j);
			if (edge->callee != i)
				vertex->total += edge->value;
			if (graph->vertices[edge->callee].component != vertex->component)
				whole[vertex->component] += edge->value;
		}
	}
	g_autofree int64_t *incoming = g_new0(int64_t, graph->count);
	ARRAY_EACH(struct edge, edge, graph->edges)
		if (measured[edge->callee] && edge->caller != edge->callee)
			incoming[edge->callee] += edge->value;
	for (uint32_t i = 0; i < graph->count; i++) {
		struct vertex *vertex = &graph->vertices[i];
		vertex->total = incoming[i] ?: vertex->total;
		if (vertex->in_cycle)
			vertex->total = MIN(vertex->total, whole[vertex->component]);
	}
}

// Shares follow the edges' costs; failing those, their calls; failing those, they are equal.
static void add_shares(struct graph *graph)
{
	g_autofree struct inflow {
		double value, calls, edges;
	} *inflows = g_new0(struct inflow, graph->count);
	ARRAY_EACH(struct edge, edge, graph->edges) {
		if (edge->backward)
			continue;
		inflows[edge->callee].value += fabs((double)edge->value);
		inflows[edge->callee].calls += fabs((double)edge->calls);
		inflows[edge->callee].edges++;
	}
	for (uint32_t i = 0; i < graph->count; i++)
		graph->vertices[i].root_share = inflows[i].edges == 0;
	ARRAY_EACH(struct edge, edge, graph->edges) {
		const struct inflow *in = &inflows[edge->callee];
		if (edge->backward)
			continue;
		if (in->value > 0)
			edge->share = fabs((double)edge->value) / in->value;
		else
			edge->share = in->calls > 0 ? fabs((double)edge->calls) / in->calls
						    : 1 / in->edges;
		if (edge->caller == PROFILE_NONE)
			graph->vertices[edge->callee].root_share = edge->share;
	}
}

static void add_weights(struct graph *graph)
{
	for (uint32_t i = graph->count; i--;) {
		struct vertex *vertex = &graph->vertices[graph->order[i]];
		vertex->weight = fabs((double)vertex->self);
		for (uint32_t j = vertex->first_edge; j < vertex->end_edge; j++) {
			const struct edge *edge = graph_edge(graph, j);
			vertex->weight += edge->share * graph->vertices[edge->callee].weight;
		}
	}
}

// Arcs into a group of several functions miss those that the program started in.
static bool *find_measured(const struct profile *profile, uint32_t metric, const uint32_t *groups,
			   uint32_t count)
{
	bool *measured = g_new0(bool, count);
	if (profile_metric(profile, metric)->total_kind == METRIC_ESTIMATED)
		return measured;
	g_autofree uint32_t *members = g_new0(uint32_t, count);
	for (uint32_t i = 0; i < profile->functions->len; i++)
		measured[vertex_of(groups, i)] = !members[vertex_of(groups, i)]++;
	return measured;
}

struct graph *graph_new(const struct profile *profile, uint32_t metric, const uint32_t *groups,
			uint32_t count)
{
	struct graph *graph = g_new(struct graph, 1);
	*graph = (struct graph){count, g_new0(struct vertex, count), ARRAY_NEW(struct edge),
				g_new(uint32_t, count)};
	ARRAY_EACH(struct cost, cost, profile->costs) {
		uint32_t vertex = vertex_of(groups, profile_node_function(profile, cost->node));
		if (cost->metric == metric)
			graph->vertices[vertex].self += cost->value;
	}
	add_edges(graph, profile, metric, groups);
	graph_find_cycles(graph);
	g_autofree bool *measured = find_measured(profile, metric, groups, count);
	add_totals(graph, measured);
	add_shares(graph);
	add_weights(graph);
	return graph;
}

void graph_free(struct graph *graph)
{
	g_free(graph->vertices);
	g_array_unref(graph->edges);
	g_free(graph->order);
	g_free(graph);
}
