#include "cli/record_options.h"

#include "cli/cli.h"
#include "util/text.h"

#include <string.h>

enum {
	RATE_LIMIT = 20000
};
#define DEFAULT_MEMORY_LIMIT (INT64_C(1) << 30)

void cli_recording_clear(struct cli_recording *recording)
{
	g_free(recording->pid);
	g_free(recording->rate);
	g_free(recording->memory_limit);
	g_free(recording->duration);
	g_strfreev(recording->count_in);
	g_strfreev(recording->only);
	g_strfreev(recording->skip);
}

bool cli_time(const char *option, const char *text, int64_t *nanoseconds, GError **error)
{
	*nanoseconds = 0;
	if (text && (!text_to_nanoseconds(text, nanoseconds) || *nanoseconds <= 0))
		return fail(error, ERROR_USAGE,
			    "%s: '%s' is not a length of time, such as 10s or 500ms", option, text);
	return true;
}

static bool read_number(const char *option, const char *text, guint64 most, guint64 *number,
			GError **error)
{
	*number = 0;
	if (text && !g_ascii_string_to_unsigned(text, 10, 1, most, number, NULL))
		return fail(error, ERROR_USAGE,
			    "%s: '%s' is not a number from 1 to %" G_GUINT64_FORMAT, option, text,
			    most);
	return true;
}

static bool read_size(const char *option, const char *text, int64_t *bytes, GError **error)
{
	static const char units[] = "KMG";
	if (!text)
		return true;
	char *end;
	double size = g_ascii_strtod(text, &end);
	const char *unit = *end ? strchr(units, g_ascii_toupper(*end)) : NULL;
	if (unit) {
		size *= (double)(1 << 10 * (unit - units + 1));
		end += 1 + (end[1] == 'i');
	}
	if (end[*end == 'B'] || !(size >= 1 && size < 1e18))
		return fail(error, ERROR_USAGE, "%s: '%s' is not a size, such as 64M or 2G", option,
			    text);
	*bytes = (int64_t)size;
	return true;
}

bool cli_recording_parse(struct cli_recording *recording, GOptionContext *parser, int argc,
			 char **argv, struct record_options *options, GError **error)
{
	const GOptionEntry entries[] = {
		{"pid", 'p', 0, G_OPTION_ARG_FILENAME, &recording->pid,
		 "Attach to a running process, and let it go afterwards", "PID"},
		{"duration", 0, 0, G_OPTION_ARG_FILENAME, &recording->duration,
		 "Stop recording after this long, such as 10s", "TIME"},
		{"rate", 0, 0, G_OPTION_ARG_FILENAME, &recording->rate,
		 "Samples per second of CPU time (1000 at first, then 250)", "HZ"},
		{"count-in", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &recording->count_in,
		 "Count calls in this system library too, such as libc", "MODULE"},
		{"only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &recording->only,
		 "Count only the functions that match", "PATTERN"},
		{"skip", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &recording->skip,
		 "Do not count the functions that match", "PATTERN"},
		{"no-count", 0, 0, G_OPTION_ARG_NONE, &recording->no_count,
		 "Only sample, and change no code", NULL},
		{"memory-limit", 0, 0, G_OPTION_ARG_FILENAME, &recording->memory_limit,
		 "For each process's contexts; later ones are merged (1G)", "SIZE"},
		{"no-demangle", 0, 0, G_OPTION_ARG_NONE, &recording->no_demangle,
		 "Keep C++ and Rust names as the linker has them", NULL},
		{NULL},
	};
	g_option_context_add_main_entries(parser, entries, NULL);
	g_option_context_set_strict_posix(parser, TRUE);
	if (!g_option_context_parse(parser, &argc, &argv, error))
		return false;
	argv += 1 + (argc > 1 && g_str_equal(argv[1], "--"));
	*options = (struct record_options){
		.command = *argv ? argv : NULL,
		.no_count = recording->no_count,
		.no_demangle = recording->no_demangle,
		.count_in = recording->count_in,
		.only = recording->only,
		.skip = recording->skip,
		.memory_limit = DEFAULT_MEMORY_LIMIT,
	};
	guint64 pid, rate;
	if (!read_number("--pid", recording->pid, INT32_MAX, &pid, error) ||
	    !read_number("--rate", recording->rate, RATE_LIMIT, &rate, error) ||
	    !read_size("--memory-limit", recording->memory_limit, &options->memory_limit, error) ||
	    !cli_time("--duration", recording->duration, &options->duration, error))
		return false;
	options->pid = (pid_t)pid;
	options->rate = rate;
	if (!pid == !options->command)
		return fail(error, ERROR_USAGE,
			    "give either a command, after --, or -p PID: see `%s --help`",
			    g_get_prgname());
	if (options->no_count && (options->count_in || options->only || options->skip))
		return fail(error, ERROR_USAGE,
			    "--no-count leaves nothing for --count-in, --only or --skip to choose");
	return true;
}

int cli_recording_failed(const struct record_result *result, const GError *error)
{
	int status = cli_fail(error);
	return result->ended && result->status ? result->status : status;
}
