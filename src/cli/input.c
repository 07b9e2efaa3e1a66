#include "cli/input.h"

#include "cli/cli.h"
#include "profile/merge.h"

void cli_input_clear(struct cli_input *input)
{
	g_free(input->exe);
	g_free(input->symbols);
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
	g_option_context_add_main_entries(options, entries, NULL);
}

static struct profile *load_file(struct cli_input *input, const char *path, GError **error)
{
	struct read_options options = {input->exe, input->symbols, input->no_demangle};
	g_autoptr(Profile) profile = format_load(path, &options, error);
	if (!profile)
		return NULL;
	if (!profile_check_sums(profile, error)) {
		g_prefix_error(error, "%s: ", path);
		return NULL;
	}
	if (input->no_demangle)
		profile_use_symbols(profile);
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
	if (!profile)
		return NULL;
	ARRAY_EACH(const char *, note, profile->notes)
		cli_message("note: %s", *note);
	return g_steal_pointer(&profile);
}
