#include "cli/input.h"

#include "cli/cli.h"
#include "profile/merge.h"

void cli_input_clear(struct cli_input *input)
{
	g_free(input->exe);
	g_free(input->symbols);
	filter_clear(&input->filter);
}

static void add_filters(struct filter *filter, GOptionContext *options)
{
	static const char *const help[FILTER_KINDS][2] = {
		[FILTER_THREAD] = {"Keep a thread, by name or id", "THREAD"},
		[FILTER_PROCESS] = {"Keep a process, by program or id", "PROCESS"},
		[FILTER_FOCUS] = {"Keep the stacks that hold a function", "FUNC"},
		[FILTER_KEEP_ARC] = {"Keep the stacks that hold a call", "CALLER/CALLEE"},
		[FILTER_IGNORE] = {"Drop the stacks that hold a function", "FUNC"},
		[FILTER_DROP_ARC] = {"Drop the stacks that hold a call", "CALLER/CALLEE"},
		[FILTER_HIDE] = {"Charge a function to its callers", "FUNC"},
	};
	for (int kind = 0; kind < FILTER_KINDS; kind++) {
		const GOptionEntry entries[] = {
			{filter_option(kind), 0, 0, G_OPTION_ARG_FILENAME_ARRAY,
			 &filter->patterns[kind], help[kind][0], help[kind][1]},
			{0},
		};
		g_option_context_add_main_entries(options, entries, NULL);
	}
	const GOptionEntry entries[] = {
		{"time", 0, 0, G_OPTION_ARG_FILENAME, &filter->time,
		 "Keep a part of the run, such as 1.5s..4s", "FROM..TO"},
		{"inlines", 0, 0, G_OPTION_ARG_NONE, &filter->inlines,
		 "Give inlined functions frames of their own"},
		{0},
	};
	g_option_context_add_main_entries(options, entries, NULL);
}

void cli_input_add_options(struct cli_input *input, GOptionContext *options)
{
	const GOptionEntry entries[] = {
		{"exe", 0, 0, G_OPTION_ARG_FILENAME, &input->exe,
		 "The program, for profiles that hold only addresses", "PROGRAM"},
		{"symbols", 0, 0, G_OPTION_ARG_FILENAME, &input->symbols,
		 "The output of nm, in place of the program", "FILE"},
		{"no-demangle", 0, 0, G_OPTION_ARG_NONE, &input->no_demangle,
		 "Name functions by their raw symbols"},
		{0},
	};
	add_filters(&input->filter, options);
	g_option_context_add_main_entries(options, entries, NULL);
}

static struct profile *load_file(struct cli_input *input, const char *path, GError **error)
{
	struct read_options options = {input->exe, input->symbols, input->no_demangle};
	g_autoptr(Profile) profile = format_load(path, &options, error);
	if (!profile)
		return NULL;
	if (input->no_demangle)
		profile_use_symbols(profile);
	if (!filter_apply(&input->filter, &profile, error)) {
		g_prefix_error(error, "%s: ", path);
		return NULL;
	}
	return g_steal_pointer(&profile);
}

static struct profile *load_sum(struct cli_input *input, int count, char **paths, GError **error)
{
	g_autoptr(Merger) merger = merger_new();
	for (int i = 0; i < count; i++) {
		g_autoptr(Profile) profile = load_file(input, paths[i], error);
		if (!profile)
			return NULL;
		if (!merger_add(merger, profile, error)) {
			g_prefix_error(error, "%s: ", paths[i]);
			return NULL;
		}
	}
	g_autoptr(Profile) sum = merger_finish(merger);
	return profile_check_sums(sum, error) ? g_steal_pointer(&sum) : NULL;
}

struct profile *cli_input_load(struct cli_input *input, int count, char **paths, GError **error)
{
	if (!count && !g_file_test(DEFAULT_PROFILE, G_FILE_TEST_EXISTS)) {
		fail(error, ERROR_SYSTEM,
		     "there is no " DEFAULT_PROFILE
		     " here: name a profile, or make one with `fnprof record -- ./program`");
		return NULL;
	}
	g_autoptr(Profile) profile =
		count > 1 ? load_sum(input, count, paths, error)
			  : load_file(input, count ? paths[0] : DEFAULT_PROFILE, error);
	if (!profile || !filter_check(&input->filter, profile, error))
		return NULL;
	ARRAY_EACH(const char *, note, profile->notes)
		cli_message("note: %s", *note);
	return g_steal_pointer(&profile);
}

bool cli_input_load_pair(struct cli_input *input, char **paths, struct profile **first,
			 struct profile **second, GError **error)
{
	*first = load_file(input, paths[0], error);
	*second = *first ? load_file(input, paths[1], error) : NULL;
	if (!*second || !filter_check(&input->filter, *second, error))
		return false;
	for (int i = 0; i < 2; i++)
		ARRAY_EACH(const char *, note, (i ? *second : *first)->notes)
			cli_message("note: %s: %s", paths[i], *note);
	return true;
}
