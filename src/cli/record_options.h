// The options that say what to record, which `record` and `top` share.
#pragma once

#include "record/recorder.h"

// Zero it to start.
struct cli_recording {

	char *pid, *rate, *memory_limit, *duration;
	gboolean no_count, no_demangle;
	char **count_in, **only, **skip;
};

void cli_recording_clear(struct cli_recording *recording);

typedef struct cli_recording CliRecording;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CliRecording, cli_recording_clear)

// Adds these options to `parser` and parses. All from the first operand on is the command. The
// result borrows from `recording` and `argv`.
bool cli_recording_parse(struct cli_recording *recording, GOptionContext *parser, int argc,
			 char **argv, struct record_options *options, GError **error);

// Reads a length of time above zero, such as "10s". NULL gives 0.
bool cli_time(const char *option, const char *text, int64_t *nanoseconds, GError **error);

// The exit status for a recording that failed with `error`, which this prints.
int cli_recording_failed(const struct record_result *result, const GError *error);
