// `fnprof report`: prints a view of one or more profiles.
#include "cli/cli.h"
#include "cli/display.h"
#include "cli/input.h"
#include "profile/estimate.h"
#include "profile/pattern.h"
#include "report/categories.h"
#include "util/output.h"

#include <string.h>

enum {
	BY_NOTHING = -1,
	BY_CATEGORY = GROUP_PROCESS + 1
};

struct request {
	gboolean tree, inverted, graph, lines, spread, markers, variables, no_built_in;
	char *callers, *annotate, *by, *categories, *sort;
	char **path_maps;
	int group; // An enum report_group, or one of the above.
};

static void request_clear(struct request *request)
{
	g_free(request->callers);
	g_free(request->annotate);
	g_free(request->by);
	g_free(request->categories);
	g_free(request->sort);
	g_strfreev(request->path_maps);
}

typedef struct request Request;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static GOptionContext *make_parser(const struct command *command, struct request *request)
{
	const GOptionEntry entries[] = {
		{"tree", 0, 0, G_OPTION_ARG_NONE, &request->tree, "Show calling contexts"},
		{"inverted", 0, 0, G_OPTION_ARG_NONE, &request->inverted,
		 "Show each function's self cost by chain of callers"},
		{"callers", 0, 0, G_OPTION_ARG_FILENAME, &request->callers,
		 "Show a function's callers and callees", "FUNC"},
		{"graph", 0, 0, G_OPTION_ARG_NONE, &request->graph,
		 "Show every function's callers and callees"},
		{"lines", 0, 0, G_OPTION_ARG_NONE, &request->lines,
		 "Show source lines, or split the call graph by call site"},
		{"annotate", 0, 0, G_OPTION_ARG_FILENAME, &request->annotate,
		 "Show a function's source with its costs", "FUNC"},
		{"path-map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->path_maps,
		 "Find sources that moved", "OLD=NEW"},
		{"by", 0, 0, G_OPTION_ARG_FILENAME, &request->by,
		 "Sum by module, file, thread, process or category", "WHAT"},
		{"categories", 0, 0, G_OPTION_ARG_FILENAME, &request->categories,
		 "Sum by category, with these rules first", "FILE"},
		{"no-builtin-categories", 0, 0, G_OPTION_ARG_NONE, &request->no_built_in,
		 "Use only the rules of --categories"},
		{"spread", 0, 0, G_OPTION_ARG_NONE, &request->spread,
		 "Show the least, mean and most of several runs"},
		{"markers", 0, 0, G_OPTION_ARG_NONE, &request->markers,
		 "List the program's markers"},
		{"variables", 0, 0, G_OPTION_ARG_NONE, &request->variables,
		 "List the values of its variables over time"},
		{"sort", 0, 0, G_OPTION_ARG_FILENAME, &request->sort,
		 "self, total, calls, per-call or name", "KEY"},
		{0},
	};
	return cli_options(command, entries);
}

static bool check_request(struct request *request, struct report_options *options, GError **error)
{
	static const char *const sorts[] = {"self", "total", "calls", "per-call", "name", NULL};
	static const char *const groups[] = {"module",	"file",	    "thread",
					     "process", "category", NULL};
	int sort = -1;
	request->group = request->categories ? BY_CATEGORY : BY_NOTHING;
	if ((request->sort && !cli_choose("--sort", request->sort, sorts, &sort, error)) ||
	    (request->by && !cli_choose("--by", request->by, groups, &request->group, error)))
		return false;
	options->selection.sort = SORT_SELF + sort;
	options->by_line = request->lines;
	bool lines_alone =
		request->lines && !request->graph && !request->callers && !request->annotate;
	int views = (request->tree || request->inverted) + (request->graph || request->callers) +
		    lines_alone + request->spread + request->markers + request->variables +
		    !!request->annotate + (request->group != BY_NOTHING) +
		    (request->categories && request->group != BY_CATEGORY);
	if (views > 1)
		return fail(error, ERROR_USAGE, "choose one view: see `fnprof report --help`");
	for (char **map = request->path_maps; map && *map; map++)
		if (!strchr(*map, '='))
			return fail(error, ERROR_USAGE, "--path-map: '%s' is not OLD=NEW", *map);
	return true;
}

static bool needs_stacks(const struct request *request)
{
	return request->tree || request->inverted || request->group == BY_CATEGORY;
}

static bool check_profile(const struct request *request, const struct profile *profile,
			  uint32_t metric, GError **error)
{
	if (request->spread && profile->runs < 2)
		return fail(error, ERROR_USAGE,
			    "--spread needs several profiles, or one that `fnprof merge` made");
	if (request->spread && !profile->spreads->len)
		return fail(error, ERROR_USAGE,
			    "--spread: filtering a merged profile loses its spread; filter the "
			    "runs themselves");
	if (metric != profile_find_metric(profile, METRIC_CALLS))
		return true;
	if (request->group == BY_CATEGORY)
		return fail(error, ERROR_USAGE,
			    "categories share out the cost of stacks, which calls are not: choose "
			    "another --metric");
	bool by_arc = request->graph || request->callers || request->lines || request->annotate;
	if ((request->tree && !request->inverted && profile->call_detail != CALLS_BY_CONTEXT) ||
	    (by_arc && profile->call_detail == CALLS_BY_FUNCTION))
		return fail(error, ERROR_USAGE,
			    "this profile does not know its calls in enough detail for that view");
	return true;
}

static bool view_categories(GPtrArray *tables, const struct profile *profile,
			    const struct request *request, const struct report_options *options,
			    GError **error)
{
	g_autoptr(GArray) rules = categories_new();
	if (request->categories && !categories_read(rules, request->categories, error))
		return false;
	if (!request->no_built_in)
		categories_add_built_in(rules);
	report_categories(tables, profile, rules, options);
	return true;
}

static bool view_function(GPtrArray *tables, const struct profile *profile,
			  const struct request *request, const struct report_options *options,
			  GError **error)
{
	g_autofree bool *chosen =
		pattern_find(profile, request->callers ? "--callers" : "--annotate",
			     request->callers ?: request->annotate, error);
	if (!chosen)
		return false;
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	if (request->callers)
		report_graph(tables, profile, chosen, options);
	else
		report_annotate(tables, profile, chosen,
				&(struct source_search){request->path_maps, warnings}, options);
	for (guint i = 0; i < warnings->len; i++)
		cli_message("note: %s", (const char *)warnings->pdata[i]);
	return true;
}

static bool make_view(GPtrArray *tables, const struct profile *profile,
		      const struct request *request, const struct report_options *options,
		      GError **error)
{
	if (request->callers || request->annotate)
		return view_function(tables, profile, request, options, error);
	if (request->group == BY_CATEGORY)
		return view_categories(tables, profile, request, options, error);
	if (request->inverted)
		return report_inverted(tables, profile, options, error);
	if (request->group != BY_NOTHING)
		report_groups(tables, profile, request->group, options);
	else if (request->graph)
		report_graph(tables, profile, NULL, options);
	else if (request->tree)
		report_tree(tables, profile, options);
	else if (request->lines)
		report_lines(tables, profile, options);
	else if (request->markers || request->variables)
		report_events(tables, profile, request->variables, options);
	else if (request->spread)
		report_spread(tables, profile, options);
	else
		report_functions(tables, profile, options);
	return true;
}

static bool report(const struct command *command, int argc, char **argv, GError **error)
{
	g_auto(Request) request = {0};
	g_auto(CliDisplay) display = {0};
	g_auto(CliInput) input = {0};
	g_autoptr(GOptionContext) parser = make_parser(command, &request);
	cli_display_add_options(&display, parser);
	cli_input_add_options(&input, parser);
	struct report_options options;
	if (!cli_parse(parser, &argc, &argv, error) ||
	    !cli_display_read(&display, &options, error) ||
	    !check_request(&request, &options, error))
		return false;

	g_autoptr(Profile) loaded = cli_input_load(&input, argc - 1, argv + 1, error);
	if (!loaded || !profile_choose_metric(loaded, display.metric, &options.metric, error))
		return false;
	g_autoptr(Profile) estimate = loaded->stackless && needs_stacks(&request)
					      ? profile_estimate_stacks(loaded, options.metric)
					      : NULL;
	// Self costs are exact by function, but these views split them further.
	if (estimate)
		profile_metric(estimate, options.metric)->kind =
			profile_metric(estimate, options.metric)->total_kind;
	const struct profile *profile = estimate ?: loaded;
	g_autoptr(GPtrArray) tables = report_new();
	if (!check_profile(&request, profile, options.metric, error) ||
	    !make_view(tables, profile, &request, &options, error))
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
		    "  fnprof report --callers malloc --lines\n"
		    "  fnprof report --annotate parse_line\n"
		    "  fnprof report --metric wall --by thread",
	.run = run,
};
