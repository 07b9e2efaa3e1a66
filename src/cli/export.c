// `fnprof export`: writes a profile in another tool's format.
#include "cli/cli.h"
#include "cli/input.h"
#include "format/stacks.h"
#include "profile/estimate.h"
#include "util/output.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

static char *list_writers(void)
{
	GString *list = g_string_new("Formats:\n");
	for (const struct format *const *format = formats; *format; format++)
		if ((*format)->write)
			g_string_append_printf(list, "  %-12s %s\n", (*format)->name,
					       (*format)->summary);
	return g_string_free(list, FALSE);
}

static const struct format *find_writer(const char *name, GError **error)
{
	const struct format *found = name ? format_find(name) : NULL;
	if (found && found->write)
		return found;
	g_autoptr(GString) names = g_string_new(NULL);
	for (const struct format *const *format = formats; *format; format++)
		if ((*format)->write)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       (*format)->name);
	if (name)
		fail(error, ERROR_USAGE, "cannot write '%s': --to takes %s", name, names->str);
	else
		fail(error, ERROR_USAGE, "name a format with --to: %s", names->str);
	return NULL;
}

// What the user asked of a picture. NAN and INT_MIN mean "not given".
struct picture {
	double min_percent;
	int top;
	gboolean tree;
};

static bool set_picture(const struct format *format, const struct picture *picture,
			struct write_options *options, GError **error)
{
	bool has_min = !isnan(picture->min_percent), has_top = picture->top != INT_MIN;
	if ((has_top || picture->tree) && format->draws != DRAWS_GRAPH)
		return fail(error, ERROR_USAGE, "--%s is for dot and svg",
			    has_top ? "top" : "tree");
	if (has_min && format->draws == DRAWS_NOTHING)
		return fail(error, ERROR_USAGE, "--min is for dot, svg and flamegraph");
	if (has_min && (picture->min_percent < 0 || picture->min_percent > 100))
		return fail(error, ERROR_USAGE, "--min takes a percentage from 0 to 100");
	if (has_top && picture->top < 1)
		return fail(error, ERROR_USAGE, "--top takes a number from 1 up");
	options->min_percent = has_min ? &picture->min_percent : NULL;
	options->top = has_top ? picture->top : 0;
	options->tree = picture->tree;
	return true;
}

// Other formats hold less, so a profile that its own export replaced would be lost.
static bool check_target(const char *path, int count, char **inputs, GError **error)
{
	struct stat target, input;
	if (!path || stat(path, &target) != 0 || !S_ISREG(target.st_mode))
		return true;
	for (int i = 0; i < MAX(count, 1); i++)
		if (stat(count ? inputs[i] : DEFAULT_PROFILE, &input) == 0 &&
		    input.st_dev == target.st_dev && input.st_ino == target.st_ino)
			return fail(error, ERROR_USAGE, "%s is an input: give -o another name",
				    path);
	return true;
}

static bool write_profile(const struct format *format, struct profile *profile,
			  const struct write_options *options, FILE *out, GError **error)
{
	if (!format->needs_stacks && !options->tree)
		return format->write(profile, options, out, error);
	if (!profile->arcs->len) {
		if (profile->call_detail != CALLS_BY_CONTEXT &&
		    g_strcmp0(options->metric, METRIC_CALLS) == 0)
			cli_message("note: Calls are not known by context here, so their stacks "
				    "are cut short.");
		stacks_trim_calls(profile);
		return format->write(profile, options, out, error);
	}
	const char *note = "The profile has no stacks, so these are estimated from its arcs. Self "
			   "costs and calls per arc are exact.";
	cli_message("note: %s", note);
	g_autoptr(Profile) estimated = profile_estimate_stacks(profile, PROFILE_NONE);
	// For whoever is given only the file, where its format keeps notes.
	profile_add_note(estimated, "%s", note);
	return format->write(estimated, options, out, error);
}

static bool export(const struct command *command, int argc, char **argv, GError **error)
{
	g_autofree char *to = NULL, *metric = NULL, *path = NULL;
	struct picture picture = {NAN, INT_MIN};
	const GOptionEntry entries[] = {
		{"to", 0, 0, G_OPTION_ARG_STRING, &to, "The format to write", "FORMAT"},
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
		 "Write here, not to standard output", "OUT"},
		{"metric", 0, 0, G_OPTION_ARG_FILENAME, &metric,
		 "What to measure, such as time, calls or samples", "NAME"},
		{"min", 0, 0, G_OPTION_ARG_DOUBLE, &picture.min_percent,
		 "Draw nothing that costs less", "PERCENT"},
		{"top", 0, 0, G_OPTION_ARG_INT, &picture.top, "Draw at most N nodes of a graph",
		 "N"},
		{"tree", 0, 0, G_OPTION_ARG_NONE, &picture.tree,
		 "Draw a node for each context, not for each function"},
		{0},
	};
	g_auto(CliInput) input = {0};
	g_autoptr(GOptionContext) options = cli_options(command, entries);
	cli_input_add_options(&input, options);
	g_autofree char *writers = list_writers();
	g_option_context_set_description(options, writers);
	if (!cli_parse(options, &argc, &argv, error))
		return false;
	const struct format *format = find_writer(to, error);
	struct write_options write_options = {metric, input.exe};
	if (!format || !set_picture(format, &picture, &write_options, error) ||
	    !check_target(path, argc - 1, argv + 1, error))
		return false;

	g_autoptr(Output) output = output_open(path, error);
	if (!output)
		return false;
	if (format->binary && isatty(fileno(output->stream)))
		return fail(error, ERROR_USAGE, "%s is not for a terminal: name a file with -o",
			    format->name);
	g_autoptr(Profile) profile = cli_input_load(&input, argc - 1, argv + 1, error);
	if (!profile || !write_profile(format, profile, &write_options, output->stream, error) ||
	    !output_commit(output, false, error))
		return false;
	if (format->caveat)
		cli_message("note: %s", format->caveat);
	return true;
}

static int run(const struct command *command, int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	return export(command, argc, argv, &error) ? STATUS_OK : cli_fail(error);
}

const struct command command_export = {
	.name = "export",
	.summary = "Write a profile in another tool's format",
	.operands = "--to FORMAT [FILE...]",
	.examples = "  fnprof export --to flamegraph -o flames.svg\n"
		    "  fnprof export --to pprof -o run.pb.gz run.fnprof\n"
		    "  fnprof export --to folded --metric calls run.fnprof",
	.run = run,
};
