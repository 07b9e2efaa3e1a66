// Users' text, made safe to show.
#pragma once

#include <glib.h>

// A copy that is valid UTF-8 and cannot steer a terminal: control characters, and bytes that are
// not UTF-8, become \xNN. The caller frees it.
char *text_printable(const char *text);
void text_append_printable(GString *out, const char *text);

// The part of a path after its last slash. Borrowed from `path`.
const char *text_basename(const char *path);

// The terminal columns that printable text takes.
int text_width(const char *text);

// `fancy` where the locale is UTF-8, and otherwise `ascii`.
const char *text_symbol(const char *fancy, const char *ascii);
const char *text_ellipsis(void);

// A copy of printable text that has lost its middle if it was wider than `width`.
char *text_fit(const char *text, int width);

// The same, but it loses its end.
char *text_cut(const char *text, int width);

// Reads a time such as 10s, 1.5ms, 2m or 1h. A bare number is in seconds.
gboolean text_to_nanoseconds(const char *text, gint64 *nanoseconds);

// The end of a message about a name that was not found: "; did you mean a, b or c?" with the
// nearest of `names`, or "" if none is near. The caller frees it.
char *text_suggest(const char *wanted, const GPtrArray *names);
