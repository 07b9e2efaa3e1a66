// `fnprof export`: writes a profile in another tool's format.
#include "cli/cli.h"
#include "format/format.h"
#include "util/output.h"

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

static bool export(const struct command *command, int argc, char **argv, GError **error)
{
	g_autofree char *to = NULL, *metric = NULL, *path = NULL, *exe = NULL;
	const GOptionEntry entries[] = {
		{"to", 't', 0, G_OPTION_ARG_STRING, &to, "The format to write", "FORMAT"},
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
		 "Write here, not to standard output", "FILE"},
		{"metric", 0, 0, G_OPTION_ARG_FILENAME, &metric,
		 "What to measure, such as time, calls or samples", "NAME"},
		{"exe", 0, 0, G_OPTION_ARG_FILENAME, &exe, "The profiled program", "PROGRAM"},
		{0},
	};
	g_autoptr(GOptionContext) options = cli_options(command, entries);
	g_autofree char *writers = list_writers();
	g_option_context_set_description(options, writers);
	if (!cli_parse(options, &argc, &argv, error))
		return false;
	const struct format *format = find_writer(to, error);
	if (!format)
		return false;
	if (argc > 2)
		return fail(error, ERROR_USAGE, "export takes one file");

	g_autoptr(Output) output = output_open(path, error);
	if (!output)
		return false;
	if (format->binary && isatty(fileno(output->stream)))
		return fail(error, ERROR_USAGE, "%s is not for a terminal: name a file with -o",
			    format->name);
	g_autoptr(Profile) profile = format_load(argc > 1 ? argv[1] : DEFAULT_PROFILE,
						 &(struct read_options){.exe = exe}, error);
	if (!profile)
		return false;
	ARRAY_EACH(const char *, note, profile->notes)
		cli_message("%s", *note);
	return format->write(profile, &(struct write_options){metric, exe}, output->stream,
			     error) &&
	       output_commit(output, false, error);
}

static int run(const struct command *command, int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	return export(command, argc, argv, &error) ? STATUS_OK : cli_fail(error);
}

const struct command command_export = {
	.name = "export",
	.summary = "Write a profile in another tool's format",
	.operands = "[FILE]",
	.examples = "  fnprof export --to folded --metric calls run.fnprof",
	.run = run,
};
