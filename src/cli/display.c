#include "cli/display.h"

#include <math.h>

void cli_display_clear(struct cli_display *display)
{
	g_free(display->format);
	g_free(display->metric);
	g_free(display->top);
	g_free(display->min);
	g_free(display->width);
}

void cli_display_add_options(struct cli_display *display, GOptionContext *options)
{
	const GOptionEntry entries[] = {
		{"metric", 0, 0, G_OPTION_ARG_FILENAME, &display->metric,
		 "What to measure, such as time, wall, samples or calls", "NAME"},
		{"top", 'n', 0, G_OPTION_ARG_FILENAME, &display->top,
		 "Show at most N rows; 0 shows all", "N"},
		{"min", 0, 0, G_OPTION_ARG_FILENAME, &display->min,
		 "Leave out rows under this share of the whole", "PERCENT"},
		{"format", 0, 0, G_OPTION_ARG_FILENAME, &display->format,
		 "text (the default), json or csv", "FORMAT"},
		{"width", 0, 0, G_OPTION_ARG_FILENAME, &display->width,
		 "Fit text to N columns; 0 for no limit", "N"},
		{"full-names", 0, 0, G_OPTION_ARG_NONE, &display->full_names,
		 "Never shorten names"},
		{0},
	};
	g_option_context_add_main_entries(options, entries, NULL);
}

bool cli_choose(const char *option, const char *word, const char *const *choices, int *choice,
		GError **error)
{
	for (*choice = 0; choices[*choice]; ++*choice)
		if (g_str_equal(word, choices[*choice]))
			return true;
	g_autofree char *list = g_strjoinv(", ", (char **)choices);
	return fail(error, ERROR_USAGE, "%s: '%s' is not one of %s", option, word, list);
}

bool cli_percent(const char *option, const char *text, double *share, GError **error)
{
	char *end;
	*share = g_ascii_strtod(text, &end) / 100;
	if (end == text || end[*end == '%'] || !isfinite(*share) || *share < 0)
		return fail(error, ERROR_USAGE, "%s: '%s' is not a percentage, such as 2.5%%",
			    option, text);
	return true;
}

static bool read_count(const char *option, const char *text, uint32_t most, uint32_t *count,
		       GError **error)
{
	guint64 value;
	if (!g_ascii_string_to_unsigned(text, 10, 0, most, &value, NULL))
		return fail(error, ERROR_USAGE, "%s: '%s' is not a whole number from 0 to %u",
			    option, text, most);
	*count = value;
	return true;
}

bool cli_display_read(const struct cli_display *display, struct report_options *options,
		      GError **error)
{
	int format;
	if (!cli_choose("--format", display->format ?: "text",
			(const char *[]){"text", "json", "csv", NULL}, &format, error))
		return false;
	*options = (struct report_options){.format = format,
					   .style = text_style_of(stdout),
					   .selected = display->top || display->min,
					   .min_given = display->min};
	uint32_t width = options->style.width;
	if ((display->top &&
	     !read_count("--top", display->top, G_MAXINT32, &options->selection.top, error)) ||
	    (display->min && !cli_percent("--min", display->min, &options->selection.min, error)) ||
	    (display->width && !read_count("--width", display->width, G_MAXINT16, &width, error)))
		return false;
	options->style.width = (int)width;
	options->style.full_names = display->full_names;
	return true;
}
