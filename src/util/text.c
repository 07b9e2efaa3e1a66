#include "util/text.h"

#include <math.h>
#include <string.h>

void text_append_printable(GString *out, const char *text)
{
	for (;;) {
		const char *start = text;
		while (*text >= ' ' && *text <= '~')
			text++;
		g_string_append_len(out, start, text - start);
		if (!*text)
			return;
		gunichar c = g_utf8_get_char_validated(text, -1);
		if (!g_unichar_validate(c) || g_unichar_iscntrl(c) || c == 0xfffe || c == 0xffff) {
			g_string_append_printf(out, "\\x%02x", (guchar)*text++);
		} else {
			g_string_append_unichar(out, c);
			text = g_utf8_next_char(text);
		}
	}
}

char *text_printable(const char *text)
{
	GString *out = g_string_new(NULL);
	text_append_printable(out, text);
	return g_string_free(out, FALSE);
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash && slash[1] ? slash + 1 : path;
}

static int char_width(const char *at)
{
	if ((guchar)*at < 0x80)
		return 1;
	gunichar c = g_utf8_get_char(at);
	return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

int text_width(const char *text)
{
	int width = 0;
	while (text[width] && (guchar)text[width] < 0x80)
		width++;
	for (text += width; *text; text = g_utf8_next_char(text))
		width += char_width(text);
	return width;
}

const char *text_symbol(const char *fancy, const char *ascii)
{
	return g_get_charset(NULL) ? fancy : ascii;
}

const char *text_ellipsis(void)
{
	return text_symbol("…", "..");
}

// Leaves `keep` columns for the end of the text.
static char *elide(const char *text, int width, int keep)
{
	if (text_width(text) <= width)
		return g_strdup(text);
	int room = width - text_width(text_ellipsis());
	const char *head = text, *tail = text + strlen(text);
	for (; room - char_width(head) >= keep && room > 0; head = g_utf8_next_char(head))
		room -= char_width(head);
	while ((room -= char_width(g_utf8_prev_char(tail))) >= 0)
		tail = g_utf8_prev_char(tail);
	return g_strdup_printf("%.*s%s%s", (int)(head - text), text, text_ellipsis(), tail);
}

char *text_fit(const char *text, int width)
{
	return elide(text, width, MAX(width - text_width(text_ellipsis()), 0) / 2);
}

char *text_cut(const char *text, int width)
{
	return elide(text, width, 0);
}

gboolean text_to_nanoseconds(const char *text, gint64 *nanoseconds)
{
	static const struct {
		const char *name;
		double size;
	} units[] = {{"ns", 1}, {"us", 1e3}, {"µs", 1e3},   {"ms", 1e6},  {"s", 1e9},
		     {"", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
	char *end;
	double number = g_ascii_strtod(text, &end);
	for (size_t i = 0; end != text && i < G_N_ELEMENTS(units); i++) {
		double value = number * units[i].size;
		if (g_str_equal(end + (*end == ' '), units[i].name) && value >= 0 && value < 9e18) {
			*nanoseconds = llround(value);
			return TRUE;
		}
	}
	return FALSE;
}

// The fewest edits that turn `wanted` into some part of `name`, whatever their case.
static int edits_to_part(const char *wanted, const char *name)
{
	enum {
		LONGEST = 100
	};
	int length = (int)strnlen(wanted, LONGEST), best = length, column[LONGEST + 1];
	for (int i = 0; i <= length; i++)
		column[i] = i;
	for (; *name; name++) {
		int diagonal = 0;
		for (int i = 1; i <= length; i++) {
			int change = diagonal +
				     (g_ascii_tolower(wanted[i - 1]) != g_ascii_tolower(*name));
			diagonal = column[i];
			int gap = 1 + MIN(column[i], column[i - 1]);
			column[i] = MIN(change, gap);
		}
		best = MIN(best, column[length]);
	}
	return best;
}

char *text_suggest(const char *wanted, const GPtrArray *names)
{
	enum {
		MOST = 3
	};
	struct candidate {
		const char *name;
		int distance;
	} best[MOST + 1];
	int count = 0, length = (int)strlen(wanted);
	for (guint i = 0; i < names->len; i++) {
		struct candidate next = {names->pdata[i], edits_to_part(wanted, names->pdata[i])};
		gboolean skip = next.distance > (length + 1) / 3 || !*next.name;
		for (int j = 0; j < count; j++)
			skip |= g_str_equal(best[j].name, next.name);
		if (skip)
			continue;
		next.distance = 8 * next.distance + ABS((int)strlen(next.name) - length);
		int at = count;
		for (; at && best[at - 1].distance > next.distance; at--)
			best[at] = best[at - 1];
		best[at] = next;
		count = MIN(count + 1, MOST);
	}
	GString *hint = g_string_new(NULL);
	for (int i = 0; i < count; i++) {
		const char *joint = i == count - 1 ? " or " : ", ";
		g_string_append_printf(hint, "%s%s", i ? joint : "; did you mean ", best[i].name);
	}
	return g_string_free(g_string_append(hint, count ? "?" : ""), FALSE);
}
