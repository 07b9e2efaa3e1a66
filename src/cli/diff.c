// `fnprof diff`: compares two profiles, and gates on the result. As with diff(1), the status 1 is
// an answer, and 2 is trouble.
#include "cli/cli.h"
#include "cli/display.h"
#include "cli/input.h"
#include "profile/pattern.h"
#include "report/changes.h"
#include "util/output.h"

#include <string.h>

enum {
	STATUS_OVER_LIMIT = 1,
	STATUS_TROUBLE = 2
};

struct gate {
	char *metric;
	char *pattern; // NULL for the whole profile.
	double limit;  // 1 is 100%.
};

static void clear_gate(void *data)
{
	struct gate *gate = data;
	g_free(gate->metric);
	g_free(gate->pattern);
}

// Reads METRIC=PERCENT or METRIC@FUNC=PERCENT.
static bool add_gate(GArray *gates, const char *text, GError **error)
{
	const char *equals = strrchr(text, '='), *at = strchr(text, '@');
	if (!equals || equals == text || at == text || (at && at + 1 >= equals))
		return fail(error, ERROR_USAGE,
			    "--fail-above: '%s' is not METRIC=PERCENT or METRIC@FUNC=PERCENT",
			    text);
	struct gate gate = {g_strndup(text, (at ?: equals) - text),
			    at ? g_strndup(at + 1, equals - at - 1) : NULL};
	bool valid = cli_percent("--fail-above", equals + 1, &gate.limit, error);
	g_array_append_val(gates, gate);
	return valid;
}

static bool is_over(const struct gate *gate, struct change change)
{
	return change_is_real(change) &&
	       change_size(change) > fabs(change.old) * gate->limit * (1 + 1e-12);
}

static char *describe(const struct diff *diff, const struct gate *gate, const char *function,
		      struct change change)
{
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%s: %s%s%s: ", is_over(gate, change) ? "FAILED" : "passed",
			gate->metric, function ? " of " : "", function ?: "");
	changes_describe(text, change, profile_metric(diff->pairing->joined, diff->metric)->unit);
	g_string_append_printf(text, "; the limit is +%g%%", 100 * gate->limit);
	return g_string_free(text, FALSE);
}

// Adds a line to `verdicts` for each failure, or one for a pass. Sets `failed` on a failure.
static bool judge(const struct pairing *pairing, const struct gate *gate, GPtrArray *verdicts,
		  bool *failed, GError **error)
{
	g_autoptr(Diff) diff = diff_new(pairing, gate->metric, error);
	if (!diff)
		return false;
	if (!gate->pattern) {
		if (isnan(change_size(diff->whole.total)))
			return fail(
				error, ERROR_USAGE,
				"--fail-above: no function's calls were counted in both profiles");
		*failed |= is_over(gate, diff->whole.total);
		g_ptr_array_add(verdicts, describe(diff, gate, NULL, diff->whole.total));
		return true;
	}
	g_autofree bool *chosen =
		pattern_find(pairing->joined, "--fail-above", gate->pattern, error);
	if (!chosen)
		return false;
	uint32_t known = 0, earlier = verdicts->len;
	for (uint32_t i = 0; i < pairing->joined->functions->len; i++) {
		struct change change = diff->functions[i].total;
		known += chosen[i] && !isnan(change_size(change));
		if (chosen[i] && is_over(gate, change))
			g_ptr_array_add(verdicts,
					describe(diff, gate,
						 profile_function(pairing->joined, i)->name,
						 change));
	}
	if (!known)
		return fail(error, ERROR_USAGE,
			    "--fail-above: the calls of '%s' were not counted in both profiles",
			    gate->pattern);
	*failed |= verdicts->len > earlier;
	if (verdicts->len == earlier)
		g_ptr_array_add(verdicts,
				g_strdup_printf("passed: %s of %s; the limit is +%g%%",
						gate->metric, gate->pattern, 100 * gate->limit));
	return true;
}

static bool compare(const struct pairing *pairing, const char *metric,
		    const struct changes_options *changes, const struct report_options *options,
		    GError **error)
{
	if (changes->by_context &&
	    (pairing->sides[OLD]->stackless || pairing->sides[NEW]->stackless))
		return fail(error, ERROR_USAGE,
			    "--contexts needs profiles with stacks, and not only arcs");
	g_autoptr(Diff) diff = diff_new(pairing, metric, error);
	if (!diff)
		return false;
	if (isnan(diff->whole.calls.old) &&
	    (diff->of_calls || options->selection.sort == SORT_CALLS))
		return fail(error, ERROR_USAGE,
			    "no function's calls were counted in both profiles");
	if (diff->half_counted)
		cli_message("note: Only one profile counts the calls of %u function%s, so those "
			    "calls are not compared.",
			    diff->half_counted, diff->half_counted == 1 ? "" : "s");
	g_autoptr(Output) output = output_open(NULL, error);
	changes_print(diff, changes, options, output->stream);
	return output_commit(output, false, error);
}

static bool diff(const struct command *command, int argc, char **argv, bool *failed, GError **error)
{
	gboolean by_context = false, with_noise = false;
	g_auto(GStrv) limits = NULL;
	g_autofree char *sort = NULL;
	const GOptionEntry entries[] = {
		{"fail-above", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &limits,
		 "Exit with 1 if a metric grew by more: calls=2% or time@FUNC=10%", "LIMIT"},
		{"contexts", 0, 0, G_OPTION_ARG_NONE, &by_context,
		 "Compare calling contexts, not functions"},
		{"tree", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &by_context},
		{"all", 0, 0, G_OPTION_ARG_NONE, &with_noise,
		 "Also list changes that noise explains"},
		{"sort", 0, 0, G_OPTION_ARG_FILENAME, &sort,
		 "Rank by the change in self, total or calls", "KEY"},
		{0},
	};
	g_auto(CliDisplay) display = {0};
	g_auto(CliInput) input = {0};
	g_autoptr(GOptionContext) parser = cli_options(command, entries);
	cli_display_add_options(&display, parser);
	cli_input_add_options(&input, parser);
	struct report_options options;
	int key;
	if (!cli_parse(parser, &argc, &argv, error) ||
	    !cli_display_read(&display, &options, error) ||
	    !cli_choose("--sort", sort ?: "self", (const char *[]){"self", "total", "calls", NULL},
			&key, error))
		return false;
	options.selection.sort = SORT_SELF + key;
	if (argc != 3)
		return fail(error, ERROR_USAGE, "usage: fnprof diff OLD NEW");
	g_autoptr(GArray) gates = ARRAY_NEW(struct gate);
	g_array_set_clear_func(gates, clear_gate);
	for (char **limit = limits; limit && *limit; limit++)
		if (!add_gate(gates, *limit, error))
			return false;

	g_autoptr(Profile) old = NULL;
	g_autoptr(Profile) new = NULL;
	if (!cli_input_load_pair(&input, argv + 1, &old, &new, error))
		return false;
	g_autoptr(Pairing) pairing = pairing_new(old, new);
	g_autoptr(GPtrArray) verdicts = g_ptr_array_new_with_free_func(g_free);
	ARRAY_EACH(struct gate, gate, gates)
		if (!judge(pairing, gate, verdicts, failed, error))
			return false;
	if (!compare(pairing, display.metric,
		     &(struct changes_options){{argv[1], argv[2]}, by_context, with_noise},
		     &options, error))
		return false;
	for (guint i = 0; i < verdicts->len; i++)
		cli_message("%s", (const char *)verdicts->pdata[i]);
	return true;
}

static int run(const struct command *command, int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	bool failed = false;
	if (diff(command, argc, argv, &failed, &error))
		return failed ? STATUS_OVER_LIMIT : STATUS_OK;
	cli_fail(error);
	return STATUS_TROUBLE;
}

const struct command command_diff = {
	.name = "diff",
	.summary = "Rank what changed between two profiles, and gate on it",
	.operands = "OLD NEW",
	.examples = "  fnprof diff profile.fnprof.old profile.fnprof\n"
		    "  fnprof diff --contexts old.fnprof new.fnprof\n"
		    "  fnprof diff --fail-above calls=2% old.fnprof new.fnprof",
	.run = run,
};
