// Gives a snapshot's code ids their functions, source positions and inlined frames.
#include "record/namer.h"

#include "format/source_frames.h"
#include "util/text.h"

#include <string.h>

// A code id that has been named.
struct named {
	uint32_t code, whole;
	uint32_t location;
};

struct naming {
	const struct naming_job *job;
	struct profile *profile;
	GArray *named;
	struct intern named_index;
	GHashTable *sources; // By binary, for those that have been asked about.
	GHashTable *names;
	uint32_t *nodes; // The profile's, by raw node.
};

struct source_map *binary_sources(struct binary *binary)
{
	if (binary_changed(binary))
		return NULL;
	if (!binary->sources)
		binary->sources = source_map_new(binary->file, binary->debug);
	return binary->sources;
}

static struct source_map *sources_of(struct naming *naming, struct binary *binary)
{
	gpointer sources;
	if (g_hash_table_lookup_extended(naming->sources, binary, NULL, &sources))
		return sources;
	sources = binary_sources(binary);
	if (!sources)
		profile_add_note(naming->profile,
				 "%s was overwritten, so it has no source positions.",
				 binary->path);
	g_hash_table_insert(naming->sources, binary, sources);
	return sources;
}

static uint32_t module_of(const struct naming *naming, const struct binary *binary)
{
	return profile_add_module(naming->profile, binary->path, binary->file->build_id);
}

static const char *missed_in(const struct naming *naming, const struct binary *binary)
{
	guint index = 0;
	g_ptr_array_find(naming->job->binaries, binary, &index);
	return naming->job->missed[index];
}

static uint32_t add_function(struct naming *naming, struct binary *binary, uint32_t index)
{
	const struct code_range *range = code_map_range(binary->map, index);
	g_autofree char *name = binary_function_name(binary, range, naming->job->demangle);
	struct function function = {
		.name = name,
		.symbol = range->symbol ? range->symbol : name,
		.address = binary->layout.low + range->start,
		.module = module_of(naming, binary),
		.size = range->end - range->start,
		.uncounted = missed_in(naming, binary),
	};
	struct source_map *sources = sources_of(naming, binary);
	if (sources)
		source_map_function(sources, function.address, &function.file, &function.line);
	const struct plan *plan = g_atomic_pointer_get(&binary->plan);
	if (plan && !function.uncounted) {
		function.flags = plan->functions[index].counted ? FUNCTION_COUNTED : 0;
		function.uncounted = plan->details[index].uncounted;
	}
	return profile_add_function(naming->profile, function);
}

static uint32_t location_of(struct naming *naming, uint32_t code, bool whole);

static uint32_t add_place(struct naming *naming, struct binary *binary, uint32_t code,
			  uint32_t function)
{
	uint64_t address = binary->layout.low + (code - binary->code_id);
	return format_add_place(naming->profile, sources_of(naming, binary), address, function,
				naming->names,
				&(struct read_options){.no_demangle = !naming->job->demangle});
}

static uint32_t add_location(struct naming *naming, uint32_t code, bool whole)
{
	struct profile *profile = naming->profile;
	struct binary *binary = binary_with(naming->job->binaries, code);
	if (!binary) {
		const char *name = code == CODE_OTHER_CONTEXTS ? "[other contexts]"
				   : code == CODE_GENERATED    ? "[generated code]"
							       : "[unknown]";
		if (code == CODE_OTHER_CONTEXTS)
			profile_add_note(
				profile,
				"The --memory-limit was reached, so later contexts are merged "
				"under [other contexts]. Totals per function are exact.");
		if (code == CODE_GENERATED)
			profile_add_note(profile, "[generated code] is in no file, so it was "
						  "sampled but not counted.");
		return format_add_placeholder(profile, name, PROFILE_NONE);
	}
	uint32_t index = binary_function(binary, code);
	if (index == NO_RANGE) {
		const char *base = text_basename(binary->path);
		g_autofree char *name = g_strdup_printf("[unknown in %s]", base);
		uint32_t unknown = format_add_placeholder(profile, name, module_of(naming, binary));
		return add_place(naming, binary, code,
				 profile_location(profile, unknown)->function);
	}
	uint32_t start = binary->code_id + code_map_range(binary->map, index)->start;
	if (whole && code == start)
		return profile_function_location(profile, add_function(naming, binary, index));
	uint32_t function = location_of(naming, start, true);
	return whole ? function
		     : add_place(naming, binary, code,
				 profile_location(profile, function)->function);
}

static uint32_t location_of(struct naming *naming, uint32_t code, bool whole)
{
	struct named named = {code, whole};
	uint32_t index = intern_find(&naming->named_index, naming->named, &named);
	if (index != INTERN_NONE)
		return ARRAY_AT(struct named, naming->named, index)->location;
	named.location = add_location(naming, code, whole);
	intern_add(&naming->named_index, naming->named, &named);
	return named.location;
}

// Adds the nodes that have a cost at or below them.
static void add_nodes(struct naming *naming)
{
	const struct snapshot *snapshot = &naming->job->snapshot;
	const struct raw_node *raw = ARRAY_AT(struct raw_node, snapshot->nodes, 0);
	g_autofree bool *needed = g_new0(bool, snapshot->nodes->len);
	ARRAY_EACH(const struct cost, cost, snapshot->costs)
		needed[cost->node] = true;
	for (guint i = snapshot->nodes->len; i--;)
		if (needed[i] && raw[i].parent != PROFILE_NONE)
			needed[raw[i].parent] = true;
	for (guint i = 0; i < snapshot->nodes->len; i++) {
		if (!needed[i])
			continue;
		uint32_t parent =
			raw[i].parent == PROFILE_NONE ? PROFILE_NONE : naming->nodes[raw[i].parent];
		// They are distinct already, so there is no need to search for each.
		struct node node = {parent, location_of(naming, raw[i].code, raw[i].whole)};
		naming->nodes[i] = g_array_append_val(naming->profile->nodes, node)->len - 1;
	}
}

static void add_costs(struct naming *naming)
{
	struct profile *profile = naming->profile;
	const struct snapshot *snapshot = &naming->job->snapshot;
	g_autofree uint32_t *threads = g_new(uint32_t, snapshot->threads->len);
	for (guint i = 0; i < snapshot->threads->len; i++) {
		const struct raw_thread *raw = ARRAY_AT(struct raw_thread, snapshot->threads, i);
		threads[i] = profile_add_thread(
			profile, (struct thread){raw->name, raw->process, raw->pid, raw->tid});
	}
	ARRAY_EACH(const struct cost, raw, snapshot->costs) {
		struct cost cost = {naming->nodes[raw->node], raw->metric, threads[raw->thread],
				    raw->site ? location_of(naming, raw->site, false)
					      : PROFILE_NONE,
				    raw->value};
		if (cost.metric != RECORDED_CALLS || !cost.value ||
		    profile_function(profile, profile_node_function(profile, cost.node))->flags &
			    FUNCTION_COUNTED)
			profile_add_cost(profile, cost);
	}
	ARRAY_EACH(const struct moment, moment, snapshot->moments) {
		for (uint32_t metric = 0; metric < RECORDED_CALLS; metric++) {
			struct sample sample = {moment->time - naming->job->from,
						moment_value(moment, metric) * moment->stands_for,
						naming->nodes[moment->node], metric,
						threads[moment->thread]};
			if (sample.value)
				g_array_append_val(profile->samples, sample);
		}
	}
}

// Says what was not counted, whether or not it was seen to run.
static void add_uncounted(struct naming *naming)
{
	const GPtrArray *binaries = naming->job->binaries;
	for (guint i = 0; i < binaries->len; i++) {
		const struct binary *binary = binaries->pdata[i];
		const struct plan *plan = g_atomic_pointer_get(&binary->plan);
		if (naming->job->missed[i]) {
			profile_add_note(naming->profile, "Calls in %s were not counted: %s.",
					 binary->path, naming->job->missed[i]);
			continue;
		}
		for (guint k = 0; plan && k < binary->map->ranges->len; k++)
			if (plan->details[k].uncounted)
				location_of(naming, binary->code_id + plan->functions[k].start,
					    true);
	}
}

void name_snapshot(const struct naming_job *job, struct profile *profile)
{
	profile_add_metric(profile, METRIC_TIME, UNIT_NANOSECONDS, METRIC_SAMPLED);
	profile_add_metric(profile, METRIC_SAMPLES, UNIT_COUNT, METRIC_SAMPLED);
	profile_add_metric(profile, METRIC_WALL, UNIT_NANOSECONDS, METRIC_SAMPLED);
	profile_add_metric(profile, METRIC_CALLS, UNIT_COUNT, METRIC_COUNTED);
	profile->overhead = job->snapshot.overhead;
	g_autoptr(GArray) named = ARRAY_NEW(struct named);
	g_autoptr(GHashTable) sources = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) names = format_names_new();
	g_autofree uint32_t *nodes = g_new0(uint32_t, job->snapshot.nodes->len);
	struct naming naming = {job,	 profile, named, {offsetof(struct named, location)},
				sources, names,	  nodes};
	add_nodes(&naming);
	add_costs(&naming);
	add_uncounted(&naming);
	intern_reset(&naming.named_index);
}
