#include "profile/profile.h"

#include <math.h>
#include <string.h>

// The size of a key that runs from the start of a struct to the end of `last`.
#define KEY_THROUGH(type, last) (offsetof(type, last) + sizeof(((type *)0)->last))

uint32_t *indices_new(size_t count)
{
	return memset(g_new(uint32_t, count + 1), 0xff, count * sizeof(uint32_t));
}

struct profile *profile_new(void)
{
	struct profile *profile = g_new(struct profile, 1);
	*profile = (struct profile){
		.metrics = ARRAY_NEW(struct metric),
		.modules = ARRAY_NEW(struct module),
		.functions = ARRAY_NEW(struct function),
		.locations = ARRAY_NEW(struct location),
		.nodes = ARRAY_NEW(struct node),
		.threads = ARRAY_NEW(struct thread),
		.costs = ARRAY_NEW(struct cost),
		.arcs = ARRAY_NEW(struct arc),
		.samples = ARRAY_NEW(struct sample),
		.markers = ARRAY_NEW(struct marker),
		.readings = ARRAY_NEW(struct reading),
		.notes = ARRAY_NEW(const char *),
		.spreads = ARRAY_NEW(struct spread),
		.overhead = -1,
		.runs = 1,
		.strings = g_string_chunk_new(1 << 16),
		.module_index = {sizeof(struct module)},
		.function_index = {KEY_THROUGH(struct function, module)},
		.location_index = {KEY_THROUGH(struct location, inlined_at)},
		.node_index = {sizeof(struct node)},
		.thread_index = {sizeof(struct thread)},
	};
	profile->command = profile->host = profile_string(profile, NULL);
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	GArray *tables[] = {profile->metrics,	profile->modules,  profile->functions,
			    profile->locations, profile->nodes,	   profile->threads,
			    profile->costs,	profile->arcs,	   profile->samples,
			    profile->markers,	profile->readings, profile->notes,
			    profile->spreads};
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		g_array_unref(tables[i]);
	intern_reset(&profile->module_index);
	intern_reset(&profile->function_index);
	intern_reset(&profile->location_index);
	intern_reset(&profile->node_index);
	intern_reset(&profile->thread_index);
	g_string_chunk_free(profile->strings);
	g_free(profile);
}

const char *profile_string(struct profile *profile, const char *text)
{
	return g_string_chunk_insert_const(profile->strings, text ? text : "");
}

uint32_t profile_find_metric(const struct profile *profile, const char *name)
{
	for (uint32_t i = 0; i < profile->metrics->len; i++)
		if (g_str_equal(profile_metric(profile, i)->name, name))
			return i;
	return PROFILE_NONE;
}

bool profile_choose_metric(const struct profile *profile, const char *name, uint32_t *metric,
			   GError **error)
{
	if (!profile->metrics->len)
		return fail(error, ERROR_DAMAGED, "the profile has no metrics");
	*metric = name ? profile_find_metric(profile, name) : 0;
	if (*metric != PROFILE_NONE)
		return true;
	g_autoptr(GString) names = g_string_new(NULL);
	ARRAY_EACH(struct metric, known, profile->metrics)
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", known->name);
	return fail(error, ERROR_USAGE, "the profile has no metric '%s': it has %s", name,
		    names->str);
}

uint32_t profile_add_metric(struct profile *profile, const char *name, const char *unit,
			    enum metric_kind kind)
{
	struct metric metric = {profile_string(profile, name), profile_string(profile, unit), kind,
				kind};
	uint32_t found = profile_find_metric(profile, metric.name);
	if (found != PROFILE_NONE)
		return found;
	return g_array_append_val(profile->metrics, metric)->len - 1;
}

uint32_t profile_add_module(struct profile *profile, const char *path, const char *build_id)
{
	struct module module = {profile_string(profile, path), profile_string(profile, build_id)};
	return intern_add(&profile->module_index, profile->modules, &module);
}

void profile_own_strings(struct profile *profile, struct function *function)
{
	function->name = profile_string(profile, function->name);
	function->symbol = profile_string(profile, function->symbol);
	function->file = profile_string(profile, function->file);
	function->uncounted = profile_string(profile, function->uncounted);
}

uint32_t profile_add_function(struct profile *profile, struct function function)
{
	profile_own_strings(profile, &function);
	return intern_add(&profile->function_index, profile->functions, &function);
}

uint32_t profile_add_location(struct profile *profile, struct location location)
{
	location.file = profile_string(profile, location.file);
	return intern_add(&profile->location_index, profile->locations, &location);
}

uint32_t profile_function_location(struct profile *profile, uint32_t function)
{
	struct location whole = {.file = profile_function(profile, function)->file,
				 .function = function,
				 .inlined_at = PROFILE_NONE};
	return intern_add(&profile->location_index, profile->locations, &whole);
}

uint32_t profile_add_node(struct profile *profile, uint32_t parent, uint32_t location)
{
	return intern_add(&profile->node_index, profile->nodes, &(struct node){parent, location});
}

uint32_t profile_placeholder_node(struct profile *profile, const char *name)
{
	struct function function = {name, .module = PROFILE_NONE, .flags = FUNCTION_PLACEHOLDER};
	uint32_t location =
		profile_function_location(profile, profile_add_function(profile, function));
	return profile_add_node(profile, PROFILE_NONE, location);
}

GArray *profile_take_nodes(struct profile *profile)
{
	GArray *nodes = profile->nodes;
	profile->nodes = ARRAY_NEW(struct node);
	intern_reset(&profile->node_index);
	return nodes;
}

uint32_t profile_add_thread(struct profile *profile, struct thread thread)
{
	thread.name = profile_string(profile, thread.name);
	thread.process = profile_string(profile, thread.process);
	return intern_add(&profile->thread_index, profile->threads, &thread);
}

void profile_add_cost(struct profile *profile, struct cost cost)
{
	g_array_append_val(profile->costs, cost);
}

void profile_add_note(struct profile *profile, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	const char *note = profile_string(profile, text);
	ARRAY_EACH(const char *, known, profile->notes)
		if (*known == note)
			return;
	g_array_append_val(profile->notes, note);
}

int64_t profile_sum(const struct profile *profile, uint32_t metric)
{
	int64_t sum = 0;
	ARRAY_EACH(struct cost, cost, profile->costs)
		sum += cost->metric == metric ? cost->value : 0;
	if (metric == profile_find_metric(profile, METRIC_CALLS))
		ARRAY_EACH(struct arc, arc, profile->arcs)
			sum += arc->metric == metric ? arc->value : 0;
	return sum;
}

bool profile_check_sums(const struct profile *profile, GError **error)
{
	g_autofree double *sizes = g_new0(double, profile->metrics->len);
	ARRAY_EACH(struct cost, cost, profile->costs)
		sizes[cost->metric] += fabs((double)cost->value);
	ARRAY_EACH(struct arc, arc, profile->arcs)
		sizes[arc->metric] += fabs((double)arc->value);
	ARRAY_EACH(struct sample, sample, profile->samples)
		sizes[sample->metric] += fabs((double)sample->value);
	for (uint32_t i = 0; i < profile->metrics->len; i++)
		if (sizes[i] > 9e18)
			return fail(error, ERROR_LIMIT, "the figures of '%s' add up to over 9e18",
				    profile_metric(profile, i)->name);
	return true;
}

void profile_lose_count(struct profile *profile, uint32_t function)
{
	uint32_t *flags = &profile_function(profile, function)->flags;
	*flags = (*flags & ~FUNCTION_COUNTED) | FUNCTION_PARTLY_COUNTED;
}

void profile_use_symbols(struct profile *profile)
{
	ARRAY_EACH(struct function, function, profile->functions)
		if (*function->symbol)
			function->name = function->symbol;
	intern_reset(&profile->function_index);
}

bool *profile_real_functions(const struct profile *profile)
{
	bool *real = g_new0(bool, profile->functions->len);
	ARRAY_EACH(struct location, place, profile->locations)
		real[place->function] |= place->inlined_at == PROFILE_NONE;
	ARRAY_EACH(struct arc, arc, profile->arcs)
		real[arc->callee] = true;
	return real;
}

const char *profile_module_path(const struct profile *profile, uint32_t function)
{
	uint32_t module = profile_function(profile, function)->module;
	return module == PROFILE_NONE ? "" : profile_module(profile, module)->path;
}
