// The options that say how to show a table, which `report` and `diff` share.
#pragma once

#include "report/report.h"

// Zero it to start.
struct cli_display {
	char *format, *metric, *top, *min, *width;
	gboolean full_names;
};

void cli_display_clear(struct cli_display *display);

typedef struct cli_display CliDisplay;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CliDisplay, cli_display_clear)

void cli_display_add_options(struct cli_display *display, GOptionContext *options);

// Fills in all but the metric, which needs the profile.
bool cli_display_read(const struct cli_display *display, struct report_options *options,
		      GError **error);

// The position of `word` in `choices`, which ends in NULL. The error lists them.
bool cli_choose(const char *option, const char *word, const char *const *choices, int *choice,
		GError **error);

// Reads "2.5" or "2.5%" as 0.025.
bool cli_percent(const char *option, const char *text, double *share, GError **error);
