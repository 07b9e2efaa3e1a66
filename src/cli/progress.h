// A line of progress at the foot of the terminal, which the program's own output scrolls above.
#pragma once

#include "record/recorder.h"

// Zero it to start.
struct progress_line {
	unsigned rows; // Of the terminal, while the line is shown.
	int seconds;   // That it shows.
};

// NULL takes the line away. This does nothing unless standard error is a terminal that we are in
// the foreground of, and that the program is not drawing on.
void progress_show(struct progress_line *line, const struct record_progress *progress);
