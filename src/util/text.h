// Users' text, made safe to show.
#pragma once

// A copy that is valid UTF-8 and cannot steer a terminal: control characters, and bytes that are
// not UTF-8, become \xNN. The caller frees it.
char *text_printable(const char *text);

// The part of a path after its last slash. Borrowed from `path`.
const char *text_basename(const char *path);
