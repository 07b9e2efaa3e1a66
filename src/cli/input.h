// Profile operands, and the options that say how to read and filter them. Every command that
// reads profiles goes through here, so they all take the same ones.
#pragma once

#include "format/format.h"
#include "profile/filter.h"

// Zero it to start: `g_auto(CliInput) input = {0};`
struct cli_input {
	char *exe, *symbols;
	gboolean no_demangle;
	struct filter filter;
};

void cli_input_clear(struct cli_input *input);

typedef struct cli_input CliInput;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CliInput, cli_input_clear)

// Adds --exe, --symbols, --no-demangle and the filters to a command's options.
void cli_input_add_options(struct cli_input *input, GOptionContext *options);

// Reads and filters each file, sums them, and prints the result's notes on standard error. With no
// paths it reads the default profile. The caller owns the result.
struct profile *cli_input_load(struct cli_input *input, int count, char **paths, GError **error);

// Reads and filters two files, and keeps them apart. A filter need match only one of them. The
// caller owns both, also after a failure.
bool cli_input_load_pair(struct cli_input *input, char **paths, struct profile **first,
			 struct profile **second, GError **error);
