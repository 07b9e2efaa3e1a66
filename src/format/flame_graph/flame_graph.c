// A flame graph as one SVG file. It is whole without its script, which adds zoom and search.
//
// Each frame is an inner <svg>, placed in percent of the width. So the picture fits any window,
// and names are clipped to their frames with no need to measure them.
#include "format/stacks.h"
#include "profile/names.h"
#include "report/units.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

#define MIN_PERCENT 0.01
enum {
	ROW_HEIGHT = 17,
	TOP_MARGIN = 32,
	BOTTOM_MARGIN = 42,
	NAME_COLUMNS = 100,
	PICTURE_COLUMNS = 160, // Letters that fit across, before the script fits the window.
};

static const char script[] = {
#include "flame_graph_script.inc"
	0};

struct frame {
	const struct stack_row *row;
	int64_t start;
};

struct picture {
	const struct profile *profile;
	const char *unit;
	int64_t whole;
	uint32_t rows; // The one for the whole profile included.
	GString *text;
};

static void put_escaped(GString *out, const char *text)
{
	g_autofree char *printable = text_printable(text);
	g_autofree char *escaped = g_markup_escape_text(printable, -1);
	g_string_append(out, escaped);
}

// A warm colour that is the same for a name in every picture.
static void put_colour(GString *out, const struct function *function)
{
	if (function->flags & FUNCTION_PLACEHOLDER) {
		g_string_append(out, "#ccc");
		return;
	}
	uint32_t hash = g_str_hash(function->name) * 0x9e3779b1U;
	g_string_append_printf(out, "#%02x%02x%02x", 230 + (hash >> 24) % 26,
			       110 + (hash >> 16 & 0xff) % 110, 50 + (hash >> 8 & 0xff) % 40);
}

// Clipping would leave a C++ or Rust name only its outer scopes, which its neighbours share. So it
// loses those instead, and `data-name` lets the script bring them back as the frame widens.
static void put_label(GString *out, const char *name, double percent)
{
	// A sliver of a letter is only noise.
	g_string_append_printf(out, "<text x=\"3\" y=\"12\"%s",
			       percent < 1.5 ? " display=\"none\"" : "");
	g_autofree char *label = name_shorten(name, NAME_COLUMNS);
	int columns = (int)(percent * PICTURE_COLUMNS / 100);
	if (strstr(name, "::") && text_width(label) > columns) {
		g_autofree char *templated = name_without_signature(name);
		g_autofree char *cloned = name_without_templates(templated, "");
		g_autofree char *bare = name_without_clones(cloned);
		put_escaped(g_string_append(out, " data-name=\""), bare);
		g_string_append_c(out, '"');
		const char *scope_end = g_strrstr(bare, "::");
		g_free(label);
		label = name_shorten(bare, MAX(columns, text_width(scope_end ?: bare)));
	}
	put_escaped(g_string_append_c(out, '>'), label);
	g_string_append(out, "</text>");
}

static void put_frame(const struct picture *picture, const struct function *function, uint32_t row,
		      int64_t start, int64_t total)
{
	GString *text = picture->text;
	double width = 100.0 * (double)total / (double)picture->whole;
	g_string_append_printf(text,
			       "<svg x=\"%.4f%%\" y=\"%" PRIu64 "\" width=\"%.4f%%\" height=\"%d\" "
			       "data-x=\"%" PRId64 "\" data-w=\"%" PRId64 "\"><title>",
			       100.0 * (double)start / (double)picture->whole,
			       (uint64_t)(picture->rows - 1 - row) * ROW_HEIGHT, width,
			       ROW_HEIGHT - 1, start, total);
	put_escaped(text, function->name);
	units_amount(g_string_append(text, " ("), (double)total, picture->unit);
	g_string_append_printf(
		text, ", %.2f%%)</title><rect width=\"100%%\" height=\"100%%\" rx=\"2\" fill=\"",
		width);
	put_colour(text, function);
	put_label(g_string_append(text, "\"/>"), function->name, width);
	g_string_append(text, "</svg>\n");
}

static void put_head(const struct picture *picture, const char *title)
{
	uint64_t height = (uint64_t)picture->rows * ROW_HEIGHT;
	g_string_append_printf(
		picture->text,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1200\" height=\"%" PRIu64 "\" "
		"font-family=\"Verdana, DejaVu Sans, sans-serif\" font-size=\"12\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"1%%\" y=\"20\" font-size=\"15\">",
		height + TOP_MARGIN + BOTTOM_MARGIN);
	put_escaped(picture->text, title);
	g_string_append_printf(
		picture->text,
		"</text>\n"
		"<text id=\"search\" x=\"1%%\" y=\"%" PRIu64 "\" fill=\"#555\"/>\n"
		"<text id=\"details\" x=\"1%%\" y=\"%" PRIu64 "\"/>\n"
		"<svg id=\"frames\" x=\"1%%\" y=\"%d\" width=\"98%%\" height=\"%" PRIu64 "\">\n",
		height + TOP_MARGIN + 2 * ROW_HEIGHT, height + TOP_MARGIN + ROW_HEIGHT, TOP_MARGIN,
		height);
}

// Of struct frame: those that are wide enough, each starting after its earlier siblings.
static GArray *lay_out(const GArray *rows, double least, uint32_t *depth)
{
	GArray *frames = ARRAY_NEW(struct frame);
	g_autofree int64_t *next = g_new0(int64_t, rows->len + 1);
	*depth = 0;
	ARRAY_EACH(struct stack_row, row, rows) {
		struct frame frame = {row, next[row->depth]};
		next[row->depth] += row->total;
		next[row->depth + 1] = frame.start;
		if ((double)row->total < least)
			continue;
		g_array_append_val(frames, frame);
		*depth = MAX(*depth, row->depth + 1);
	}
	return frames;
}

static bool flame_graph_write(const struct profile *profile, const struct write_options *options,
			      FILE *out, GError **error)
{
	uint32_t metric = format_positive_metric(profile, options, error);
	if (metric == PROFILE_NONE)
		return false;
	g_autoptr(GString) text = g_string_new(NULL);
	struct picture picture = {profile, profile_metric(profile, metric)->unit,
				  profile_sum(profile, metric), .text = text};
	g_autoptr(GArray) rows = stacks_by_name(profile, metric);
	double percent = options->min_percent ? *options->min_percent : MIN_PERCENT;
	uint32_t depth;
	g_autoptr(GArray) frames = lay_out(rows, (double)picture.whole * percent / 100, &depth);
	picture.rows = depth + 1;

	g_autofree char *title = format_title(profile, metric);
	put_head(&picture, title);
	if (picture.whole)
		put_frame(&picture, &(struct function){"all", .flags = FUNCTION_PLACEHOLDER}, 0, 0,
			  picture.whole);
	ARRAY_EACH(struct frame, frame, frames)
		put_frame(&picture, profile_function(profile, frame->row->function),
			  frame->row->depth + 1, frame->start, frame->row->total);
	fprintf(out, "%s</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", text->str, script);
	return true;
}

const struct format format_flamegraph = {
	.name = "flamegraph",
	.summary = "a flame graph as SVG, with zoom and search in a browser",
	.needs_stacks = true,
	.draws = DRAWS_FLAMES,
	.write = flame_graph_write,
};
