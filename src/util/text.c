#include "util/text.h"

#include <glib.h>
#include <string.h>

char *text_printable(const char *text)
{
	GString *out = g_string_new(NULL);
	while (*text) {
		gunichar c = g_utf8_get_char_validated(text, -1);
		if (!g_unichar_validate(c) || g_unichar_iscntrl(c)) {
			g_string_append_printf(out, "\\x%02x", (guchar)*text++);
			continue;
		}
		g_string_append_unichar(out, c);
		text = g_utf8_next_char(text);
	}
	return g_string_free(out, FALSE);
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash && slash[1] ? slash + 1 : path;
}
