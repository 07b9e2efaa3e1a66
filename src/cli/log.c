// `fnprof log`: filters for GIMP's performance logs.
#include "cli/cli.h"
#include "format/gimp/filters.h"
#include "util/output.h"

static bool filter_log(const struct command *command, int argc, char **argv, GError **error)
{
	g_autofree char *path = NULL;
	const GOptionEntry entries[] = {
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
		 "Write here, not to standard output", "OUT"},
		{0},
	};
	g_autoptr(GOptionContext) options = cli_options(command, entries);
	g_option_context_set_description(
		options, "Filters:\n"
			 "  expand    write every variable and thread in every sample\n"
			 "  resolve   copy names into the frames of an expanded log\n");
	if (!cli_parse(options, &argc, &argv, error))
		return false;
	bool expand = argc > 1 && g_str_equal(argv[1], "expand");
	if (argc < 2 || argc > 3 || (!expand && !g_str_equal(argv[1], "resolve")))
		return fail(error, ERROR_USAGE, "usage: fnprof log %s", command->operands);

	g_autoptr(Output) output = output_open(path, error);
	if (!output)
		return false;
	const char *input = argc > 2 ? argv[2] : "-";
	g_autoptr(Source) source = source_open(input, error);
	g_autoptr(Xml) xml = source ? xml_from_source(source) : NULL;
	bool unexpanded = false;
	if (!xml || !(expand ? gimp_expand(xml, output->stream, error)
			     : gimp_resolve(xml, output->stream, &unexpanded, error))) {
		g_prefix_error(error, "%s: ", source_name(input));
		return false;
	}
	if (xml_cut_note(xml))
		cli_message("note: %s", xml_cut_note(xml));
	if (unexpanded)
		cli_message("note: The log is not expanded, so some frames get no names. Pass it "
			    "through `fnprof log expand` first.");
	return output_commit(output, false, error);
}

static int run(const struct command *command, int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	return filter_log(command, argc, argv, &error) ? STATUS_OK : cli_fail(error);
}

const struct command command_log = {
	.name = "log",
	.summary = "Expand or resolve a GIMP performance log",
	.operands = "expand|resolve [FILE]",
	.examples = "  fnprof log expand < gimp-performance.log | fnprof log resolve > full.log",
	.run = run,
};
