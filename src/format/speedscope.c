// speedscope's JSON: a table of frames, and a "sampled" profile for each thread.
#include "format/format.h"
#include "profile/stacks.h"
#include "report/table.h"
#include "report/units.h"

struct writer {
	const struct profile *profile;
	const struct metric *metric;
	FILE *out;
	GString *text;
	uint32_t *functions; // By node.
	uint32_t *frames;    // By function: its place in `listed`, plus 1.
	GArray *listed, *stack;
};

static int by_stack(const void *left, const void *right)
{
	const struct sample *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->node, b->node);
}

static int by_time(const void *left, const void *right)
{
	const struct sample *a = left, *b = right;
	return COMPARE(a->thread, b->thread) ?: COMPARE(a->time, b->time);
}

// Leaves one sample for each thread and stack that has a cost.
static void sum_by_stack(GArray *samples)
{
	g_array_sort(samples, by_stack);
	uint32_t count = 0;
	ARRAY_EACH(struct sample, sample, samples) {
		if (sample + 1 != sample_end && by_stack(sample, sample + 1) == 0)
			sample[1].value += sample->value;
		else if (sample->value)
			*ARRAY_AT(struct sample, samples, count++) =
				(struct sample){0, sample->value, sample->node, 0, sample->thread};
	}
	g_array_set_size(samples, count);
}

// By thread. They are in the order of time if the timeline accounts for every cost exactly.
static GArray *gather_samples(const struct profile *profile, uint32_t metric)
{
	g_autoptr(GArray) costs = ARRAY_NEW(struct sample), timeline = ARRAY_NEW(struct sample);
	ARRAY_EACH(struct cost, cost, profile->costs)
		if (cost->metric == metric)
			g_array_append_vals(
				costs,
				&(struct sample){0, cost->value, cost->node, 0, cost->thread}, 1);
	ARRAY_EACH(struct sample, sample, profile->samples)
		if (sample->metric == metric && sample->value > 0)
			g_array_append_vals(timeline, sample, 1);
	g_autoptr(GArray) summed = g_array_copy(timeline);
	sum_by_stack(costs);
	sum_by_stack(summed);
	bool whole = costs->len == summed->len;
	for (uint32_t i = 0; whole && i < costs->len; i++) {
		const struct sample *a = ARRAY_AT(struct sample, costs, i);
		const struct sample *b = ARRAY_AT(struct sample, summed, i);
		whole = by_stack(a, b) == 0 && a->value == b->value;
	}
	if (!whole)
		return g_steal_pointer(&costs);
	g_array_sort(timeline, by_time);
	return g_steal_pointer(&timeline);
}

static void put_stack(struct writer *writer, uint32_t node)
{
	GArray *stack = g_array_set_size(writer->stack, 0);
	for (; node != PROFILE_NONE; node = profile_node(writer->profile, node)->parent) {
		uint32_t function = writer->functions[node];
		if (!writer->frames[function])
			writer->frames[function] =
				g_array_append_val(writer->listed, function)->len;
		g_array_append_val(stack, writer->frames[function]);
	}
	for (uint32_t i = stack->len; i--;) {
		g_string_append_c(writer->text, i + 1 == stack->len ? '[' : ',');
		units_integer(writer->text, *ARRAY_AT(uint32_t, stack, i) - 1);
	}
	g_string_append_c(writer->text, ']');
}

static void put_title(struct writer *writer, uint32_t index)
{
	g_autoptr(GString) title = g_string_new(writer->metric->name);
	if (index != PROFILE_NONE) {
		const struct thread *thread = profile_thread(writer->profile, index);
		g_string_append_printf(title, " of %s", *thread->name ? thread->name : "thread");
		if (thread->tid)
			g_string_append_printf(title, " %u", thread->tid);
	}
	json_append_string(writer->text, title->str);
}

// Returns the sum of its weights.
static int64_t put_profile(struct writer *writer, const struct sample *samples, uint32_t count)
{
	GString *text = writer->text;
	const char *unit = writer->metric->unit;
	if (g_str_equal(unit, UNIT_NANOSECONDS))
		unit = "nanoseconds";
	else if (!g_str_equal(unit, "bytes"))
		unit = "none";
	g_string_append_printf(text, "{\"type\":\"sampled\",\"unit\":\"%s\",\"name\":", unit);
	put_title(writer, count ? samples->thread : PROFILE_NONE);
	g_string_append(text, ",\"samples\":[");
	for (uint32_t i = 0; i < count; i++) {
		g_string_append(text, i ? ",\n" : "\n");
		put_stack(writer, samples[i].node);
		format_flush(text, FORMAT_BLOCK, writer->out);
	}
	g_string_append(text, "],\n\"weights\":[");
	int64_t sum = 0;
	for (uint32_t i = 0; i < count; i++) {
		g_string_append(text, i ? "," : "");
		units_integer(text, samples[i].value);
		sum += samples[i].value;
	}
	g_string_append(text, "],\n\"startValue\":0,\"endValue\":");
	units_integer(text, sum);
	g_string_append_c(text, '}');
	return sum;
}

// The costliest thread is the one that opens.
static void put_profiles(struct writer *writer, const GArray *samples)
{
	const struct sample *all = (const struct sample *)samples->data;
	uint32_t start = 0, count = 0, active = 0;
	int64_t most = 0;
	g_string_append(writer->text, ",\n\"profiles\":[");
	do {
		uint32_t end = start;
		while (end < samples->len && all[end].thread == all[start].thread)
			end++;
		g_string_append(writer->text, count ? ",\n" : "\n");
		int64_t sum = put_profile(writer, all ? all + start : NULL, end - start);
		active = sum > most ? count : active;
		most = MAX(most, sum);
		start = end;
		count++;
	} while (start < samples->len);
	g_string_append_printf(writer->text, "],\n\"activeProfileIndex\":%u", active);
}

static void put_frames(struct writer *writer)
{
	GString *text = g_string_append(writer->text, ",\n\"shared\":{\"frames\":[");
	for (uint32_t i = 0; i < writer->listed->len; i++) {
		const struct function *function =
			profile_function(writer->profile, *ARRAY_AT(uint32_t, writer->listed, i));
		json_append_string(g_string_append(text, i ? ",\n{\"name\":" : "\n{\"name\":"),
				   function->name);
		if (*function->file)
			json_append_string(g_string_append(text, ",\"file\":"), function->file);
		if (function->line)
			g_string_append_printf(text, ",\"line\":%u", function->line);
		g_string_append_c(text, '}');
	}
	g_string_append(text, "]}");
}

static bool speedscope_write(const struct profile *profile, const struct write_options *options,
			     FILE *out, GError **error)
{
	uint32_t metric = format_positive_metric(profile, options, error);
	if (metric == PROFILE_NONE)
		return false;
	g_autoptr(GArray) samples = gather_samples(profile, metric), listed = ARRAY_NEW(uint32_t),
			  stack = ARRAY_NEW(uint32_t);
	g_autofree uint32_t *functions = stacks_functions(profile);
	g_autofree uint32_t *frames = g_new0(uint32_t, profile->functions->len);
	g_autoptr(GString) text = g_string_new(
		"{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
		"\"exporter\":\"fnprof@" FNPROF_VERSION "\"");
	struct writer writer = {
		profile, profile_metric(profile, metric), out, text, functions, frames, listed,
		stack};
	if (*profile->command)
		json_append_string(g_string_append(text, ",\"name\":"), profile->command);
	put_profiles(&writer, samples);
	put_frames(&writer);
	g_string_append(text, "}\n");
	format_flush(text, 0, out);
	return true;
}

const struct format format_speedscope = {
	.name = "speedscope",
	.summary = "for the speedscope viewer, with a profile for each thread",
	.needs_stacks = true,
	.write = speedscope_write,
};
