#include "cli/record_summary.h"

#include "cli/cli.h"
#include "report/report.h"
#include "report/units.h"
#include "util/text.h"

#include <string.h>

enum {
	TOP_FUNCTIONS = 10,
	UNCOUNTED_SHOWN = 5,
	// A library that is not counted is pointed out when it has this share of enough samples.
	HINT_PERCENT = 30,
	HINT_SAMPLES = 20,
};

static int64_t sum(const struct profile *profile, const char *metric)
{
	return profile_sum(profile, profile_find_metric(profile, metric));
}

static void append_count(GString *text, int64_t count, const char *noun)
{
	units_count(text, count);
	g_string_append_printf(text, " %s%s", noun, count == 1 ? "" : "s");
}

static void print_totals(const struct profile *profile, const struct record_options *options,
			 const struct record_result *result)
{
	int64_t cpu = sum(profile, METRIC_TIME);
	g_autoptr(GString) text = g_string_new(NULL);
	if (!options->no_count) {
		append_count(text, sum(profile, METRIC_CALLS), "call");
		g_string_append(text, "; ");
	}
	if (cpu) {
		units_amount(text, (double)cpu, UNIT_NANOSECONDS);
		g_string_append(text, " of CPU time, from ");
		append_count(text, sum(profile, METRIC_SAMPLES), "sample");
	} else {
		g_string_append(text, "too little CPU time for a sample");
	}
	cli_message("%s", text->str);
	g_string_assign(text, "estimated overhead, charged to no function: ");
	if (cpu && profile->overhead) {
		units_amount(text, (double)profile->overhead, UNIT_NANOSECONDS);
		g_string_append_printf(text, " (%.0f%%) counting, ",
				       100.0 * (double)profile->overhead / (double)cpu);
	}
	units_amount(text, (double)result->supervising, UNIT_NANOSECONDS);
	cli_message("%s %s", text->str,
		    options->no_count ? "sampling and saving" : "patching, sampling and saving");
}

static void print_uncounted(const struct profile *profile)
{
	unsigned count = 0;
	ARRAY_EACH(const struct function, function, profile->functions) {
		// Where a whole module was missed, a note says so.
		bool noted = !*function->uncounted;
		ARRAY_EACH(const char *, note, profile->notes)
			noted = noted || strstr(*note, function->uncounted);
		if (!noted && ++count <= UNCOUNTED_SHOWN)
			cli_message("could not count %s: %s", function->name, function->uncounted);
	}
	if (count > UNCOUNTED_SHOWN)
		cli_message("could not count %u more; reports show their calls as unknown",
			    count - UNCOUNTED_SHOWN);
}

static void print_library_hints(const struct profile *profile)
{
	uint32_t metric = profile_find_metric(profile, METRIC_SAMPLES);
	g_autofree int64_t *samples = g_new0(int64_t, profile->modules->len);
	ARRAY_EACH(const struct cost, cost, profile->costs) {
		uint32_t module =
			cost->metric == metric
				? profile_function(profile,
						   profile_node_function(profile, cost->node))
					  ->module
				: PROFILE_NONE;
		if (module != PROFILE_NONE)
			samples[module] += cost->value;
	}
	ARRAY_EACH(const struct function, function, profile->functions)
		if (function->module != PROFILE_NONE &&
		    (function->flags & FUNCTION_COUNTED || *function->uncounted))
			samples[function->module] = 0;
	int64_t all = profile_sum(profile, metric);
	for (uint32_t i = 0; i < profile->modules->len; i++) {
		const char *name = text_basename(profile_module(profile, i)->path);
		if (samples[i] >= HINT_SAMPLES && 100 * samples[i] >= HINT_PERCENT * all &&
		    g_str_has_prefix(name, "lib"))
			cli_message("%d%% of the samples are in a system library; to count its "
				    "calls, add --count-in %s",
				    (int)(100 * samples[i] / all), name);
	}
}

static void print_next_step(const char *path, const struct record_files *files)
{
	bool plain = !path[strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "./_-")];
	g_autofree char *word = plain ? g_strdup(path) : g_shell_quote(path);
	if (files->series)
		cli_message("saved %u intervals, up to %s; fnprof report adds up those that it is "
			    "given",
			    files->intervals, word);
	else if (g_str_equal(word, DEFAULT_PROFILE))
		cli_message("saved %s; next: fnprof report, or fnprof report --tree", word);
	else
		cli_message("saved; next: fnprof report %s", word);
}

void record_summary_print(const struct profile *profile, const char *path,
			  const struct record_files *files, const struct record_options *options,
			  const struct record_result *result)
{
	if (!files->series) {
		bool sampled = sum(profile, METRIC_TIME) || options->no_count;
		fputc('\n', stderr);
		report_top_functions(
			profile, profile_find_metric(profile, sampled ? METRIC_TIME : METRIC_CALLS),
			TOP_FUNCTIONS, stderr);
		fputc('\n', stderr);
		print_totals(profile, options, result);
	}
	print_uncounted(profile);
	ARRAY_EACH(const char *, note, profile->notes)
		cli_message("%s", *note);
	if (!options->no_count && !options->only)
		print_library_hints(profile);
	if (path)
		print_next_step(path, files);
}
