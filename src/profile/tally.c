#include "profile/tally.h"

#include "profile/graph.h"
#include "profile/stacks.h"

// Adds up stacks by the key of each frame.
static struct figures *tally_nodes(const struct profile *profile, uint32_t metric, const bool *used,
				   const uint32_t *keys, uint32_t count)
{
	struct figures *all = g_new0(struct figures, count);
	g_autofree int64_t *self = stacks_self(profile, metric);
	g_autofree int64_t *totals = stacks_totals(profile, self);
	g_autofree uint32_t *outermost = stacks_outermost(profile, used, keys, count);
	for (uint32_t i = 0; i < profile->nodes->len; i++) {
		if (!used[i])
			continue;
		struct figures *figures = &all[keys[i]];
		figures->used = true;
		figures->self += self[i];
		if (outermost[i] == i)
			figures->total += totals[i];
		else
			figures->recursive = true;
	}
	return all;
}

static void add_graph(struct figures *all, const struct graph *graph)
{
	for (uint32_t i = 0; i < graph->count; i++) {
		const struct vertex *vertex = &graph->vertices[i];
		all[i].total = vertex->total;
		all[i].recursive = vertex->in_cycle || vertex->calls_itself;
		all[i].estimated = vertex->in_cycle;
		all[i].used |= vertex->end_edge > 0;
	}
	ARRAY_EACH(struct edge, edge, graph->edges) {
		all[edge->callee].calls += edge->calls;
		all[edge->callee].used = true;
	}
}

static void use_calls(struct figures *figures)
{
	figures->self = figures->total = figures->calls;
	figures->estimated = false;
}

// A group's calls are known if it has a counted function, and none whose count went missing.
static void mark_counted(const struct profile *profile, const uint32_t *groups, uint32_t count,
			 struct figures *all)
{
	if (profile_find_metric(profile, METRIC_CALLS) == PROFILE_NONE)
		return;
	g_autofree bool *partial = g_new0(bool, count);
	for (uint32_t i = 0; i < profile->functions->len; i++) {
		const struct function *function = profile_function(profile, i);
		uint32_t group = groups ? groups[i] : i;
		if (function->flags & FUNCTION_COUNTED)
			all[group].counted = true;
		else if (function->flags & FUNCTION_PARTLY_COUNTED)
			partial[group] = all[group].used = true;
	}
	for (uint32_t i = 0; i < count; i++)
		all[i].counted &= !partial[i];
}

struct figures *tally_groups(const struct profile *profile, uint32_t metric, const uint32_t *groups,
			     uint32_t count)
{
	g_autofree uint32_t *keys = stacks_functions(profile);
	for (uint32_t i = 0; groups && i < profile->nodes->len; i++)
		keys[i] = groups[keys[i]];
	g_autofree bool *used = stacks_used(profile, PROFILE_NONE);
	struct figures *all = tally_nodes(profile, metric, used, keys, count);
	uint32_t calls = profile_find_metric(profile, METRIC_CALLS);
	ARRAY_EACH(struct cost, cost, profile->costs)
		if (cost->metric == calls)
			all[keys[cost->node]].calls += cost->value;
	if (profile->stackless) {
		g_autoptr(Graph) graph = graph_new(profile, metric, groups, count);
		add_graph(all, graph);
	}
	mark_counted(profile, groups, count, all);
	for (uint32_t i = 0; metric == calls && i < count; i++)
		use_calls(&all[i]);
	return all;
}

struct figures *tally_functions(const struct profile *profile, uint32_t metric)
{
	return tally_groups(profile, metric, NULL, profile->functions->len);
}

bool tally_counts_calls(const struct profile *profile)
{
	g_autofree uint32_t *groups = g_new0(uint32_t, profile->functions->len);
	struct figures whole = {0};
	mark_counted(profile, groups, 1, &whole);
	return whole.counted;
}

bool tally_counts_any(const struct profile *profile)
{
	bool any = !profile->functions->len;
	ARRAY_EACH(struct function, function, profile->functions)
		any |= function->flags & FUNCTION_COUNTED;
	return any && profile_find_metric(profile, METRIC_CALLS) != PROFILE_NONE;
}

struct figures *tally_threads(const struct profile *profile, uint32_t metric)
{
	uint32_t none = profile->threads->len, calls = profile_find_metric(profile, METRIC_CALLS);
	struct figures *all = g_new0(struct figures, none + 1);
	ARRAY_EACH(struct cost, cost, profile->costs) {
		struct figures *figures = &all[MIN(cost->thread, none)];
		figures->used = true;
		figures->self += cost->metric == metric ? cost->value : 0;
		figures->calls += cost->metric == calls ? cost->value : 0;
	}
	ARRAY_EACH(struct arc, arc, profile->arcs) {
		struct figures *figures = &all[MIN(arc->thread, none)];
		figures->used = true;
		figures->calls += arc->metric == calls ? arc->value : 0;
	}
	bool counted = tally_counts_calls(profile);
	for (uint32_t i = 0; i <= none; i++) {
		all[i].total = all[i].self;
		all[i].counted = counted;
		if (metric == calls)
			use_calls(&all[i]);
	}
	return all;
}

// Lines or arcs, while they are being added up. Their keys are kept apart from their figures, and
// small, because a look-up per node is most of the work.
struct places {
	const struct profile *profile;
	bool by_line, by_callee;
	GArray *lines; // Of struct line.
	GArray *pairs; // Of struct pair.
	struct intern line_index, pair_index;
	uint32_t *line_of_location;
};

struct line {
	const char *file;
	uint32_t line, function;
};

struct pair {
	uint32_t line, callee;
};

// The line that stands for an unknown place in `function`, which may itself be unknown.
static uint32_t unknown_line(struct places *places, uint32_t function)
{
	struct line line = {.function = function};
	if (places->by_line && function != PROFILE_NONE)
		line.file = profile_function(places->profile, function)->file;
	return intern_add(&places->line_index, places->lines, &line);
}

static void find_lines(struct places *places)
{
	const struct profile *profile = places->profile;
	places->line_of_location = g_new(uint32_t, profile->locations->len);
	for (uint32_t i = 0; i < profile->locations->len; i++) {
		const struct location *place = profile_location(profile, i);
		struct line line = {place->file, place->line, place->function};
		if (place->inlined_at != PROFILE_NONE)
			places->line_of_location[i] = places->line_of_location[place->inlined_at];
		else if (places->by_line && place->line)
			places->line_of_location[i] =
				intern_add(&places->line_index, places->lines, &line);
		else
			places->line_of_location[i] = unknown_line(places, place->function);
	}
}

// The row for a call to `callee` from `site`, which may be PROFILE_NONE.
static uint32_t place_at(struct places *places, uint32_t site, uint32_t callee)
{
	struct pair pair = {site == PROFILE_NONE ? unknown_line(places, PROFILE_NONE)
						 : places->line_of_location[site],
			    places->by_callee ? callee : PROFILE_NONE};
	return intern_add(&places->pair_index, places->pairs, &pair);
}

static uint32_t parent_location(const struct profile *profile, uint32_t node)
{
	uint32_t parent = profile_node(profile, node)->parent;
	return parent == PROFILE_NONE ? PROFILE_NONE : profile_node(profile, parent)->location;
}

static struct figures *figures_at(GArray *figures, uint32_t row)
{
	if (row >= figures->len)
		g_array_set_size(figures, row + 1);
	struct figures *found = ARRAY_AT(struct figures, figures, row);
	found->used = true;
	return found;
}

static void add_stack_costs(struct places *places, uint32_t metric, GArray *figures)
{
	const struct profile *profile = places->profile;
	g_autofree uint32_t *functions = stacks_functions(profile);
	g_autofree bool *used = stacks_used(profile, metric);
	g_autofree uint32_t *keys = g_new0(uint32_t, profile->nodes->len);
	for (uint32_t i = 0; i < profile->nodes->len; i++) {
		uint32_t site = places->by_callee ? parent_location(profile, i)
						  : profile_node(profile, i)->location;
		if (used[i])
			keys[i] = place_at(places, site, functions[i]);
	}
	g_autofree struct figures *all =
		tally_nodes(profile, metric, used, keys, places->pairs->len);
	g_array_append_vals(figures, all, places->pairs->len);
	if (!places->by_callee)
		return;
	g_autofree uint32_t *outermost =
		stacks_outermost(profile, used, functions, profile->functions->len);
	for (uint32_t i = 0; i < profile->nodes->len; i++)
		if (used[i] && outermost[i] != i)
			figures_at(figures, keys[i])->recursive = true;
}

static void add_stack_calls(struct places *places, uint32_t calls, GArray *figures)
{
	const struct profile *profile = places->profile;
	g_autofree uint32_t *functions = stacks_functions(profile);
	g_autofree bool *used = stacks_used(profile, calls);
	g_autofree uint32_t *outermost =
		stacks_outermost(profile, used, functions, profile->functions->len);
	ARRAY_EACH(struct cost, cost, profile->costs) {
		if (cost->metric != calls)
			continue;
		uint32_t site = places->by_line && cost->site != PROFILE_NONE
					? cost->site
					: parent_location(profile, cost->node);
		struct figures *sum =
			figures_at(figures, place_at(places, site, functions[cost->node]));
		sum->calls += cost->value;
		sum->recursive |= outermost[cost->node] != cost->node;
	}
}

static void add_arcs(struct places *places, uint32_t metric, GArray *figures)
{
	const struct profile *profile = places->profile;
	uint32_t calls = profile_find_metric(profile, METRIC_CALLS);
	g_autoptr(Graph) graph = graph_new(profile, metric, NULL, profile->functions->len);
	ARRAY_EACH(struct arc, arc, profile->arcs) {
		struct figures *sum = figures_at(figures, place_at(places, arc->site, arc->callee));
		uint32_t caller = profile_arc_caller(profile, arc);
		bool cyclic =
			caller != PROFILE_NONE &&
			graph->vertices[caller].component == graph->vertices[arc->callee].component;
		sum->recursive |= cyclic;
		if (arc->metric == calls) {
			sum->calls += arc->value;
		} else if (arc->metric == metric) {
			sum->total += arc->value;
			sum->estimated |= cyclic;
			if (cyclic)
				sum->total = MIN(sum->total, graph->vertices[caller].total);
		}
	}
}

static GArray *tally_places(const struct profile *profile, uint32_t metric, bool by_line,
			    bool by_callee)
{
	g_autoptr(GArray) lines = ARRAY_NEW(struct line);
	g_autoptr(GArray) pairs = ARRAY_NEW(struct pair);
	g_autoptr(GArray) figures = ARRAY_NEW(struct figures);
	struct places places = {profile,
				by_line,
				by_callee,
				lines,
				pairs,
				{sizeof(struct line)},
				{sizeof(struct pair)}};
	find_lines(&places);
	uint32_t calls = profile_find_metric(profile, METRIC_CALLS);
	bool has_calls = calls != PROFILE_NONE && profile->call_detail != CALLS_BY_FUNCTION;
	if (metric != calls && !(profile->stackless && by_callee))
		add_stack_costs(&places, metric, figures);
	if (has_calls)
		add_stack_calls(&places, calls, figures);
	if (profile->stackless)
		add_arcs(&places, metric, figures);
	intern_reset(&places.line_index);
	intern_reset(&places.pair_index);
	g_free(places.line_of_location);

	bool all_counted = tally_counts_calls(profile);
	GArray *rows = g_array_sized_new(FALSE, FALSE, sizeof(struct place_figures), pairs->len);
	for (uint32_t i = 0; i < pairs->len; i++) {
		const struct pair *pair = ARRAY_AT(struct pair, pairs, i);
		const struct line *line = ARRAY_AT(struct line, lines, pair->line);
		struct place_figures row = {line->file, line->line, line->function, pair->callee,
					    *figures_at(figures, i)};
		row.figures.counted =
			has_calls &&
			(by_callee ? profile_function(profile, row.callee)->flags & FUNCTION_COUNTED
				   : all_counted);
		if (metric == calls)
			use_calls(&row.figures);
		if (by_callee || row.function != PROFILE_NONE)
			g_array_append_val(rows, row);
	}
	return rows;
}

GArray *tally_arcs(const struct profile *profile, uint32_t metric, bool by_line)
{
	return tally_places(profile, metric, by_line, true);
}

GArray *tally_lines(const struct profile *profile, uint32_t metric)
{
	return tally_places(profile, metric, true, false);
}
