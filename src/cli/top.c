// fnprof top: shows each second's calls and time, live.
#include "cli/cli.h"
#include "cli/record_options.h"
#include "report/report.h"
#include "report/units.h"
#include "util/text.h"

#include <math.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define SECOND INT64_C(1000000000)
#define ENTER_SCREEN "\033[?1049h"
#define LEAVE_SCREEN "\033[?1049l"

enum {
	HEADING_ROWS = 5,
	PLAIN_ROWS = 20
};

struct top {
	GMutex lock;	      // Between drawing and the keys.
	bool attached;	      // Then the keyboard is ours, and not the program's.
	bool on_screen;	      // The terminal shows our own screen.
	bool reading;	      // It is in the mode for single keys,
	struct termios modes; // and had these before.
	bool hidden;	      // fnprof is about to stop or end.
	enum sort_key sort;
};

// A row with its calls per second.
struct rate_row {
	struct row row;
	double calls;
};

static struct table *rate_table(const struct profile *profile)
{
	static const struct column columns[] = {
		{COLUMN_SELF_SHARE, NULL, "self%"},
		{COLUMN_TOTAL_SHARE, NULL, "total%"},
		{COLUMN_COUNT, NULL, "calls/s", offsetof(struct rate_row, calls)},
		{COLUMN_TOTAL_PER_CALL, NULL, "total/call", .spare = 1},
		{COLUMN_FUNCTION, NULL, "function"},
		{COLUMN_DEFINITION, NULL, "source", .spare = 2},
	};
	g_autoptr(Table) functions = report_function_table(profile, 0, NULL);
	struct table *table = table_new("functions", profile, 0, sizeof(struct rate_row));
	TABLE_ADD_COLUMNS(table, columns);
	for (uint32_t i = 0; i < functions->rows->len; i++) {
		struct rate_row row = {*table_row(functions, i), NAN};
		if (profile_function(profile, row.row.function)->flags & FUNCTION_COUNTED)
			row.calls = round((double)row.row.figures.calls * SECOND /
					  (double)profile->duration);
		g_array_append_val(table->rows, row);
	}
	return table;
}

static void print_heading(const struct top *top, const struct profile *profile, int width,
			  FILE *out)
{
	g_autofree char *command = text_printable(profile->command);
	g_autofree char *fitted = text_cut(command, width ? width - 1 : INT_MAX);
	g_autoptr(GString) calls = g_string_new(NULL);
	double seconds = (double)profile->duration / SECOND;
	units_count(calls, (int64_t)((double)profile_sum(
					     profile, profile_find_metric(profile, METRIC_CALLS)) /
				     seconds));
	fprintf(out, "%s\n%s calls/s, %.0f%% of a CPU, %.0f%% more for counting\n%s\n", fitted,
		calls->str, (double)profile_sum(profile, 0) / seconds / 1e7,
		(double)profile->overhead / seconds / 1e7,
		top->reading ? "q quits; s, t and c sort by self time, total time and calls" : "");
}

static void draw(struct top *top, const struct profile *profile)
{
	struct winsize size = {0};
	bool terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > HEADING_ROWS;
	struct text_style style = text_style_of(stdout);
	g_autoptr(Table) table = rate_table(profile);
	table_select(table, (struct selection){top->sort,
					       terminal ? size.ws_row - HEADING_ROWS : PLAIN_ROWS});
	if (terminal)
		printf("%s\033[H\033[J", top->on_screen ? "" : ENTER_SCREEN);
	top->on_screen = terminal;
	print_heading(top, profile, style.width, stdout);
	table_print_text(table, &style, stdout);
	if (!terminal)
		putchar('\n');
	if (fflush(stdout) != 0)
		kill(getpid(), SIGTERM); // Nobody is reading any more.
}

static void deliver(struct profile *profile, enum record_reason reason, void *data)
{
	struct top *top = data;
	g_autoptr(Profile) owned = profile;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&top->lock);
	if (reason != RECORD_END && !top->hidden)
		draw(top, owned);
	if (reason == RECORD_END)
		ARRAY_EACH(const char *, note, profile->notes)
			cli_message("%s", *note);
}

static void read_keys(struct top *top)
{
	if (!top->reading && tcgetpgrp(STDIN_FILENO) == getpgrp() &&
	    tcgetattr(STDIN_FILENO, &top->modes) == 0) {
		struct termios modes = top->modes;
		modes.c_lflag &= ~(ICANON | ECHO);
		modes.c_cc[VMIN] = modes.c_cc[VTIME] = 0;
		top->reading = tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0;
	}
	for (char key; top->reading && read(STDIN_FILENO, &key, 1) == 1;) {
		if (key == 'q')
			kill(getpid(), SIGINT);
		else if (key == 's' || key == 't' || key == 'c')
			top->sort = key == 's' ? SORT_SELF : key == 't' ? SORT_TOTAL : SORT_CALLS;
	}
}

static void on_progress(const struct record_progress *progress, void *data)
{
	struct top *top = data;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&top->lock);
	top->hidden = !progress;
	if (progress && top->attached)
		read_keys(top);
	if (progress)
		return;
	if (top->reading)
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &top->modes);
	if (top->on_screen)
		fputs(LEAVE_SCREEN, stdout);
	fflush(stdout);
	top->reading = top->on_screen = false;
}

static int run_top(const struct command *command, int argc, char **argv)
{
	g_autofree char *every = NULL;
	const GOptionEntry entries[] = {
		{"every", 0, 0, G_OPTION_ARG_FILENAME, &every, "How often to refresh (1s)", "TIME"},
		{NULL},
	};
	g_autoptr(GOptionContext) parser = cli_options(command, entries);
	g_auto(CliRecording) recording = {0};
	g_autoptr(GError) error = NULL;
	struct record_options options;
	if (!cli_recording_parse(&recording, parser, argc, argv, &options, &error) ||
	    !cli_time("--every", every ? every : "1s", &options.every, &error))
		return cli_fail(error);
	struct top top = {.attached = options.pid, .sort = SORT_SELF};
	struct record_hooks hooks = {deliver, NULL, on_progress, &top};
	struct record_result result;
	if (!record(&options, &hooks, &result, &error))
		return cli_recording_failed(&result, error);
	return options.command ? result.status : STATUS_OK;
}

const struct command command_top = {
	.name = "top",
	.summary = "Show calls per second and time, live",
	.operands = "-p PID | -- COMMAND...",
	.examples = "  fnprof top -p 4321\n"
		    "  fnprof top -- ./server --port 8080",
	.run = run_top,
};
