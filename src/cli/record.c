// fnprof record: runs a program or attaches to one, and saves its profile.
#include "cli/cli.h"
#include "cli/progress.h"
#include "cli/record_files.h"
#include "cli/record_options.h"
#include "cli/record_summary.h"

#include <unistd.h>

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
		record_summary_print(run.last, run.last_path, &run.files, &options, &result);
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
