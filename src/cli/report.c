// `fnprof report`: prints a view of one or more profiles.
#include "cli/cli.h"
#include "cli/display.h"
#include "cli/input.h"
#include "profile/estimate.h"
#include "profile/pattern.h"
#include "util/output.h"

struct request {
	gboolean tree, graph, lines;
	char *callers, *sort;
};

static void request_clear(struct request *request)
{
	g_free(request->callers);
	g_free(request->sort);
}

typedef struct request Request;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static bool check_request(const struct request *request, struct report_options *options,
			  GError **error)
{
	if (request->tree + request->graph + !!request->callers > 1)
		return fail(error, ERROR_USAGE, "choose one view");
	options->by_line = request->lines;
	int sort = -1;
	if (request->sort &&
	    !cli_choose("--sort", request->sort,
			(const char *[]){"self", "total", "calls", "per-call", "name", NULL}, &sort,
			error))
		return false;
	options->selection.sort = SORT_SELF + sort;
	return true;
}

static bool make_view(GPtrArray *tables, const struct profile *profile,
		      const struct request *request, const struct report_options *options,
		      GError **error)
{
	if (request->callers) {
		g_autofree bool *chosen =
			pattern_find(profile, "--callers", request->callers, error);
		if (!chosen)
			return false;
		report_graph(tables, profile, chosen, options);
	} else if (request->graph) {
		report_graph(tables, profile, NULL, options);
	} else if (request->tree) {
		report_tree(tables, profile, options);
	} else {
		report_functions(tables, profile, options);
	}
	return true;
}

static bool report(const struct command *command, int argc, char **argv, GError **error)
{
	g_auto(Request) request = {0};
	const GOptionEntry entries[] = {
		{"tree", 0, 0, G_OPTION_ARG_NONE, &request.tree, "Show calling contexts"},
		{"callers", 0, 0, G_OPTION_ARG_FILENAME, &request.callers,
		 "Show a function's callers and callees", "FUNC"},
		{"graph", 0, 0, G_OPTION_ARG_NONE, &request.graph,
		 "Show every function's callers and callees"},
		{"sort", 0, 0, G_OPTION_ARG_FILENAME, &request.sort,
		 "self, total, calls, per-call or name", "KEY"},
		{0},
	};
	g_auto(CliDisplay) display = {0};
	g_auto(CliInput) input = {0};
	g_autoptr(GOptionContext) parser = cli_options(command, entries);
	cli_display_add_options(&display, parser);
	cli_input_add_options(&input, parser);
	struct report_options options;
	if (!cli_parse(parser, &argc, &argv, error) ||
	    !cli_display_read(&display, &options, error) ||
	    !check_request(&request, &options, error))
		return false;

	g_autoptr(Profile) profile = cli_input_load(&input, argc - 1, argv + 1, error);
	if (!profile || !profile_choose_metric(profile, display.metric, &options.metric, error))
		return false;
	g_autoptr(Profile) estimate = profile->stackless && request.tree
					      ? profile_estimate_stacks(profile, options.metric)
					      : NULL;
	g_autoptr(GPtrArray) tables = report_new();
	if (!make_view(tables, estimate ?: profile, &request, &options, error))
		return false;
	g_autoptr(Output) output = output_open(NULL, error);
	report_print(tables, &options, output->stream);
	return output_commit(output, false, error);
}

static int run(const struct command *command, int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	return report(command, argc, argv, &error) ? STATUS_OK : cli_fail(error);
}

const struct command command_report = {
	.name = "report",
	.summary = "Show what each function, context or line costs",
	.operands = "[FILE...]",
	.examples = "  fnprof report\n"
		    "  fnprof report --tree --min 2\n"
		    "  fnprof report --callers malloc",
	.run = run,
};
