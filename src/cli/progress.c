#include "cli/progress.h"

#include "report/units.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"

// A short run needs none.
#define QUIET_TIME INT64_C(1500000000)

static bool can_show(struct winsize *size)
{
	struct termios modes;
	return tcgetattr(STDERR_FILENO, &modes) == 0 && modes.c_lflag & ICANON &&
	       tcgetpgrp(STDERR_FILENO) == getpgrp() && g_strcmp0(g_getenv("TERM"), "dumb") != 0 &&
	       ioctl(STDERR_FILENO, TIOCGWINSZ, size) == 0 && size->ws_row > 2;
}

void progress_show(struct progress_line *line, const struct record_progress *progress)
{
	struct winsize size = {0};
	bool wanted = progress && progress->elapsed >= QUIET_TIME && can_show(&size);
	if (wanted && line->rows == size.ws_row && line->seconds == progress->elapsed / 1000000000)
		return;
	g_autoptr(GString) out = g_string_new(NULL);
	if (line->rows && (!wanted || line->rows != size.ws_row)) {
		g_string_append_printf(out, SAVE_CURSOR "\033[r\033[%u;1H\033[K" RESTORE_CURSOR,
				       line->rows);
		line->rows = 0;
	}
	if (wanted && !line->rows) {
		// Scrolls if the cursor is on the last row, and then keeps scrolling off that row.
		line->rows = size.ws_row;
		g_string_append_printf(out, "\033D\033[A" SAVE_CURSOR "\033[1;%ur" RESTORE_CURSOR,
				       line->rows - 1);
	}
	if (wanted) {
		g_autoptr(GString) text = g_string_new(NULL);
		int seconds = line->seconds = (int)(progress->elapsed / 1000000000);
		g_string_printf(text, "fnprof: recording for %d:%02d, ", seconds / 60,
				seconds % 60);
		units_count(text, (int64_t)progress->samples);
		g_string_append_printf(text, " samples, %u thread%s", progress->threads,
				       progress->threads == 1 ? "" : "s");
		g_string_append_printf(out, SAVE_CURSOR "\033[%u;1H\033[K%.*s" RESTORE_CURSOR,
				       line->rows, size.ws_col - 1, text->str);
	}
	fputs(out->str, stderr);
}
