// gmon.out as a format: its records, named by the program, fill a profile with arcs.
#include "format/source_frames.h"
#include "gprof/flow.h"

#include <math.h>

#define METRIC_BLOCKS "blocks" // Executions of basic blocks.

// A metric that the samples give.
struct scale {
	uint32_t metric;
	double per_sample;
};

struct reader {
	struct profile *profile;
	const struct read_options *options;
	const struct program *program;
	const struct ledger *ledger;
	uint32_t module;
	uint32_t *functions, *locations; // By entry, made when first needed.
	GArray *scales;
	GHashTable *names;
};

static uint32_t function_of(struct reader *reader, uint32_t head)
{
	if (reader->functions[head] != PROFILE_NONE)
		return reader->functions[head];
	const struct entry *entry = ledger_entry(reader->ledger, head);
	struct function function = {
		.symbol = entry->symbol, .address = entry->address, .module = reader->module};
	const struct routine *routine = program_routine_at(reader->program, entry->address);
	if (entry->is_placeholder)
		function.flags = FUNCTION_PLACEHOLDER;
	else if (routine && routine->sized)
		function.size = routine->end - routine->start;
	if (reader->program->map)
		source_map_function(reader->program->map, entry->address, &function.file,
				    &function.line);
	return reader->functions[head] =
		       format_add_function(reader->profile, function, reader->options);
}

static uint32_t location_of(struct reader *reader, uint32_t index)
{
	if (reader->locations[index] != PROFILE_NONE)
		return reader->locations[index];
	const struct entry *entry = ledger_entry(reader->ledger, index);
	return reader->locations[index] = format_add_place(
		       reader->profile, reader->program->map, entry->address,
		       function_of(reader, entry->head), reader->names, reader->options);
}

static void add_cost(struct reader *reader, uint32_t entry, uint32_t metric, int64_t value)
{
	uint32_t node = profile_add_node(reader->profile, PROFILE_NONE, location_of(reader, entry));
	profile_add_cost(reader->profile,
			 (struct cost){node, metric, PROFILE_NONE, PROFILE_NONE, value});
}

// Bins are split between lines, so shares are not whole. Rounding the running sum keeps the total.
static void add_samples(struct reader *reader, const char *name, const char *unit,
			double per_sample)
{
	struct profile *profile = reader->profile;
	struct scale scale = {profile_add_metric(profile, name, unit, METRIC_SAMPLED), per_sample};
	profile_metric(profile, scale.metric)->total_kind = METRIC_ESTIMATED;
	g_array_append_val(reader->scales, scale);

	bool seconds = g_str_equal(reader->ledger->unit, "seconds");
	double sum = 0, overhead = 0;
	for (uint32_t i = 0; i < reader->ledger->entries->len; i++) {
		const struct entry *entry = ledger_entry(reader->ledger, i);
		if (entry->samples == 0)
			continue;
		if (seconds && entry_is_profiler(ledger_entry(reader->ledger, entry->head))) {
			overhead += entry->samples;
			profile->overhead = llround(overhead * 1e9 / reader->ledger->rate);
			continue;
		}
		int64_t given = llround(sum);
		sum += entry->samples * per_sample;
		add_cost(reader, i, scale.metric, llround(sum) - given);
	}
}

// Time passes between whole functions, and each call site gets its calls' share.
static void add_arcs(struct reader *reader)
{
	struct profile *profile = reader->profile;
	uint32_t calls = profile_add_metric(profile, METRIC_CALLS, UNIT_COUNT, METRIC_COUNTED);
	g_autoptr(Ledger) functions = ledger_by_function(reader->ledger);
	g_autoptr(Flow) flow = flow_new(functions, NULL);
	ARRAY_EACH(struct link, link, reader->ledger->links) {
		struct arc arc = {location_of(reader, link->caller),
				  function_of(reader, link->callee), calls, PROFILE_NONE,
				  (int64_t)link->count};
		profile_function(profile, arc.callee)->flags |= FUNCTION_COUNTED;
		g_array_append_val(profile->arcs, arc);

		uint32_t whole = flow->tiers[link->callee].whole;
		const struct tier *callee = &flow->tiers[whole];
		if (whole == flow->tiers[ledger_entry(functions, link->caller)->head].whole ||
		    !link->count)
			continue;
		double samples =
			(callee->self + callee->children) * ((double)link->count / callee->inflow);
		ARRAY_EACH(struct scale, scale, reader->scales) {
			arc.metric = scale->metric;
			arc.value = llround(samples * scale->per_sample);
			if (arc.value)
				g_array_append_val(profile->arcs, arc);
		}
	}
}

static void add_histogram(struct reader *reader)
{
	const struct ledger *ledger = reader->ledger;
	bool seconds = g_str_equal(ledger->unit, "seconds");
	if (seconds)
		add_samples(reader, METRIC_TIME, UNIT_NANOSECONDS, 1e9 / ledger->rate);
	// Of another unit, a sample may be a fraction, which a count cannot hold.
	bool whole = !seconds && ledger->rate == 1 && *ledger->unit;
	add_samples(reader, whole ? ledger->unit : METRIC_SAMPLES, UNIT_COUNT, 1);
	if (!seconds && !whole)
		profile_add_note(reader->profile, "Each sample counts as %g %s.", 1 / ledger->rate,
				 ledger->unit);
}

static void fill(struct profile *profile, const struct gmon *gmon, const struct program *program,
		 const struct read_options *options)
{
	g_autoptr(Ledger) ledger =
		ledger_from_gmon(gmon, program, &(struct ledger_options){GRAIN_FRAMES});
	g_autofree uint32_t *functions = indices_new(ledger->entries->len);
	g_autofree uint32_t *locations = indices_new(ledger->entries->len);
	const char *path = program->elf ? program->elf->path : program->path;
	uint32_t module =
		profile_add_module(profile, path, program->elf ? program->elf->build_id : NULL);
	g_autoptr(GArray) scales = ARRAY_NEW(struct scale);
	g_autoptr(GHashTable) names = format_names_new();
	struct reader reader = {profile,   options,   program, ledger, module,
				functions, locations, scales,  names};
	profile->stackless = true;
	profile->command = profile_string(profile, options->exe);

	if (ledger->has_samples || !(ledger->has_links || ledger->blocks->len))
		add_histogram(&reader);
	if (ledger->has_links)
		add_arcs(&reader);
	ARRAY_EACH(struct block, block, ledger->blocks)
		add_cost(&reader, block->entry,
			 profile_add_metric(profile, METRIC_BLOCKS, UNIT_COUNT, METRIC_COUNTED),
			 (int64_t)block->count);
	if (gmon->shape.layout == GMON_BSD)
		profile_add_note(profile,
				 "The old BSD layout gives no sampling rate, so %d Hz is assumed.",
				 GMON_DEFAULT_RATE);
}

static bool gmon_read(const struct input *input, const struct read_options *options,
		      struct profile *profile, GError **error)
{
	if (!options->exe && !options->symbols)
		return fail(error, ERROR_USAGE,
			    "gmon.out holds only addresses: name the program with --exe, "
			    "or the output of nm with --symbols");
	g_autoptr(Program) program = program_open(options->exe, options->symbols, error);
	g_autoptr(Gmon) gmon = program ? program_read_gmon(program, input, GMON_ANY, error) : NULL;
	if (gmon)
		fill(profile, gmon, program, options);
	return gmon;
}

static bool gmon_write(const struct profile *profile, const struct write_options *options,
		       FILE *out, GError **error)
{
	g_autoptr(Gmon) gmon = gmon_from_profile(profile, options, error);
	return gmon && gmon_emit(gmon, gmon->shape, out, error);
}

const struct format format_gmon = {
	.name = "gmon",
	.summary = "gmon.out, for GNU gprof",
	.caveat = "gmon.out holds one module, so time and calls in any other, such as libc, are "
		  "left out.",
	.order = SNIFF_SHAPE, // The old BSD layout has no signature.
	.binary = true,
	.sniff = gmon_sniff,
	.read = gmon_read,
	.write = gmon_write,
};
