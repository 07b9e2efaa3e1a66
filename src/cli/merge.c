#include "cli/cli.h"
#include "cli/input.h"
#include "util/output.h"

#include <unistd.h>

static bool merge(const struct command *command, int argc, char **argv, GError **error)
{
	g_autofree char *path = NULL;
	const GOptionEntry entries[] = {
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "Where to write the sum", "OUT"},
		{0},
	};
	g_auto(CliInput) input = {0};
	g_autoptr(GOptionContext) options = cli_options(command, entries);
	cli_input_add_options(&input, options);
	if (!cli_parse(options, &argc, &argv, error))
		return false;
	if (!path || argc < 2)
		return fail(error, ERROR_USAGE, "usage: fnprof merge -o OUT FILE...");
	g_autoptr(Output) output = output_open(path, error);
	if (!output)
		return false;
	if (isatty(fileno(output->stream)))
		return fail(error, ERROR_USAGE, "a profile is not for a terminal: give -o a file");
	g_autoptr(Profile) sum = cli_input_load(&input, argc - 1, argv + 1, error);
	return sum && format_fnprof.write(sum, &(struct write_options){0}, output->stream, error) &&
	       output_commit(output, true, error);
}

static int run(const struct command *command, int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	return merge(command, argc, argv, &error) ? STATUS_OK : cli_fail(error);
}

const struct command command_merge = {
	.name = "merge",
	.summary = "Sum the profiles of several runs, ranks or hosts",
	.operands = "-o OUT FILE...",
	.examples = "  fnprof merge -o all.fnprof rank-*.fnprof\n"
		    "  fnprof report --spread all.fnprof",
	.run = run,
};
