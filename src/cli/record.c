// fnprof record: runs a program or attaches to one, and saves its profile.
#include "cli/cli.h"
#include "cli/progress.h"
#include "cli/record_files.h"
#include "cli/record_options.h"
#include "report/report.h"
#include "report/units.h"

#include <string.h>
#include <unistd.h>

enum {
	TOP_FUNCTIONS = 10,
	UNCOUNTED_SHOWN = 5,
};

struct run {
	struct record_files files;
	struct progress_line progress;
	struct profile *last; // The one that the recording ended with,
	char *last_path;      // and where it is.
	bool failed;
};

static bool started(pid_t pid, void *data, GError **error)
{
	return record_files_prepare(&((struct run *)data)->files, pid, error);
}

static void show_progress(const struct record_progress *progress, void *data)
{
	progress_show(&((struct run *)data)->progress, progress);
}

// A run may have taken hours, so its profile is not lost with its folder or its disk.
static char *save_elsewhere(const struct profile *profile)
{
	char *path = NULL;
	int fd = g_file_open_tmp("fnprof-XXXXXX.fnprof", &path, NULL);
	if (fd < 0)
		return NULL;
	close(fd);
	struct record_files files = {.path = path, .replacing = true};
	if (record_files_save(&files, profile, RECORD_END, NULL)) {
		cli_message("saved it as %s instead", path);
		return path;
	}
	unlink(path);
	g_free(path);
	return NULL;
}

static void deliver(struct profile *profile, enum record_reason reason, void *data)
{
	struct run *run = data;
	g_autofree char *path = record_files_next(&run->files);
	g_autoptr(GError) error = NULL;
	if (!record_files_save(&run->files, profile, reason, &error) &&
	    reason != RECORD_CHECKPOINT) {
		cli_fail(error);
		run->failed = true;
		g_free(path);
		path = save_elsewhere(profile);
	}
	if (reason == RECORD_END) {
		run->last = profile;
		run->last_path = g_steal_pointer(&path);
	} else {
		profile_free(profile);
	}
}

static void print_uncounted(const struct profile *profile)
{
	unsigned count = 0;
	ARRAY_EACH(const struct function, function, profile->functions) {
		// Where a whole module was missed, a note says so.
		bool noted = false;
		ARRAY_EACH(const char *, note, profile->notes)
			noted |= *function->uncounted && strstr(*note, function->uncounted);
		if (*function->uncounted && !noted && ++count <= UNCOUNTED_SHOWN)
			cli_message("could not count %s: %s", function->name, function->uncounted);
	}
	if (count > UNCOUNTED_SHOWN)
		cli_message(
			"could not count %u more functions; reports show their calls as unknown",
			count - UNCOUNTED_SHOWN);
}

static void print_totals(const struct profile *profile, bool counted)
{
	int64_t cpu = profile_sum(profile, profile_find_metric(profile, METRIC_TIME));
	g_autoptr(GString) text = g_string_new(NULL);
	if (counted) {
		units_count(text, profile_sum(profile, profile_find_metric(profile, METRIC_CALLS)));
		g_string_append(text, " calls, ");
	}
	units_amount(text, (double)cpu, UNIT_NANOSECONDS);
	g_string_append(text, " of CPU time in ");
	units_count(text, profile_sum(profile, profile_find_metric(profile, METRIC_SAMPLES)));
	g_string_append(text, " samples");
	cli_message("%s", text->str);
	g_string_assign(text, "estimated overhead ");
	units_amount(text, (double)profile->overhead, UNIT_NANOSECONDS);
	if (cpu)
		g_string_append_printf(text, " (%.0f%%)",
				       100.0 * (double)profile->overhead / (double)cpu);
	cli_message("%s, charged to no function", text->str);
}

static void print_summary(const struct run *run, const struct record_options *options)
{
	const struct profile *profile = run->last;
	if (!run->files.series) {
		bool sampled = profile_sum(profile, 0) || options->no_count;
		fputc('\n', stderr);
		report_top_functions(profile,
				     sampled ? 0 : profile_find_metric(profile, METRIC_CALLS),
				     TOP_FUNCTIONS, stderr);
		fputc('\n', stderr);
		print_totals(profile, !options->no_count);
	}
	print_uncounted(profile);
	ARRAY_EACH(const char *, note, profile->notes)
		cli_message("%s", *note);
	if (!run->last_path)
		return;
	bool plain = run->last_path[strspn(run->last_path,
					   G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "./_-")] == '\0';
	g_autofree char *word = plain ? g_strdup(run->last_path) : g_shell_quote(run->last_path);
	if (run->files.series)
		cli_message("saved %u intervals, up to %s; `fnprof report` adds up those that it "
			    "is given",
			    run->files.intervals, word);
	else if (g_str_equal(word, DEFAULT_PROFILE))
		cli_message("saved %s; next: fnprof report [--tree]", word);
	else
		cli_message("saved; next: fnprof report [--tree] %s", word);
}

static int run_record(const struct command *command, int argc, char **argv)
{
	g_autofree char *output = NULL, *delay = NULL, *every = NULL;
	gboolean quiet = FALSE;
	const GOptionEntry entries[] = {
		{"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		 "Where to save (" DEFAULT_PROFILE
		 "); %h is the host, %p the process, %t the time and "
		 "%r the MPI rank",
		 "FILE"},
		{"delay", 0, 0, G_OPTION_ARG_FILENAME, &delay, "Leave out this much at the start",
		 "TIME"},
		{"every", 0, 0, G_OPTION_ARG_FILENAME, &every,
		 "Save a numbered profile for each interval of this length", "TIME"},
		{"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print only errors", NULL},
		{NULL},
	};
	g_autoptr(GOptionContext) parser = cli_options(command, entries);
	g_auto(CliRecording) recording = {0};
	g_autoptr(GError) error = NULL;
	struct record_options options;
	if (!cli_recording_parse(&recording, parser, argc, argv, &options, &error) ||
	    !cli_time("--delay", delay, &options.delay, &error) ||
	    !cli_time("--every", every, &options.every, &error))
		return cli_fail(error);
	options.checkpoints = true;

	struct run run = {{output ? output : DEFAULT_PROFILE, options.every}};
	struct record_hooks hooks = {deliver, started, quiet ? NULL : show_progress, &run};
	struct record_result result;
	int status = STATUS_OK;
	if (!record(&options, &hooks, &result, &error))
		status = cli_recording_failed(&result, error);
	else if (options.command && result.status)
		status = result.status;
	else if (run.failed)
		status = STATUS_FAILED;
	if (run.last && !quiet)
		print_summary(&run, &options);
	profile_free(run.last);
	g_free(run.last_path);
	record_files_clear(&run.files);
	return status;
}

const struct command command_record = {
	.name = "record",
	.summary = "Count every call of a program, and sample its time",
	.operands = "-- COMMAND... | -p PID",
	.examples = "  fnprof record -- ./program input.txt\n"
		    "  fnprof record --count-in libc -o build.fnprof -- make -j2\n"
		    "  fnprof record -p 4321 --duration 10s",
	.run = run_record,
};
