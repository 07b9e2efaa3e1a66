// What the commands share. Only this folder prints messages or decides the exit status.
//
// A command is one file that defines `const struct command command_NAME`. The build lists those.
#pragma once

#include "util/error.h"

#define DEFAULT_PROFILE "profile.fnprof"

enum exit_status {
	STATUS_OK = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
};

struct command {
	const char *name;
	const char *summary;  // One line, for the list of commands.
	const char *operands; // For the usage line, such as "[FILE]".
	const char *examples; // Opens the command's help. Lines are indented by two spaces.
	// argv[0] is the command's name. Returns the exit status.
	int (*run)(const struct command *command, int argc, char **argv);
};

// A parser with the command's help text and `entries`. Add groups to it, then call cli_parse.
GOptionContext *cli_options(const struct command *command, const GOptionEntry *entries);

// Leaves the operands in argv[1..], without any "--". `--help` prints and exits.
bool cli_parse(GOptionContext *options, int *argc, char ***argv, GError **error);

// Prints "fnprof: ..." and a newline on standard error, with control characters made visible.
void cli_message(const char *format, ...) G_GNUC_PRINTF(1, 2);

// Prints `error`, and returns the exit status for it.
int cli_fail(const GError *error);
