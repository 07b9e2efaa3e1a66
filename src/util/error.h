// The error domain of everything but GLib's own calls.
#pragma once

#include <glib.h>
#include <stdbool.h>

#define FNPROF_ERROR g_quark_from_static_string("fnprof-error")

enum fnprof_error {
	ERROR_SYSTEM,  // The operating system refused.
	ERROR_DAMAGED, // The input is not what its format says.
	ERROR_LIMIT,   // The input is past a stated limit.
	ERROR_USAGE,   // The request makes no sense, or not for this input.
};

// Both set `error` and return false, so that `return fail(...)` ends a fallible function.
bool fail(GError **error, enum fnprof_error code, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Appends ": " and the text of errno.
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
