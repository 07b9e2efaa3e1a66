#include "report/report.h"

#include "report/units.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

GPtrArray *report_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)table_free);
}

struct selection report_selection(const struct report_options *options, enum sort_key sort,
				  uint32_t screenful)
{
	struct selection selection = options->selection;
	selection.sort = selection.sort ?: sort;
	if (!options->selected && options->format == REPORT_TEXT && options->style.width)
		selection.top = screenful;
	return selection;
}

void report_print_phrases(const char *phrases, const char *colour, const struct text_style *style,
			  FILE *out)
{
	g_auto(GStrv) parts = g_strsplit(phrases, "\n", 0);
	g_autoptr(GString) line = g_string_new(NULL);
	int column = 0;
	for (char **part = parts; *part; part++) {
		g_autofree char *printable = text_printable(*part);
		int width = text_width(printable);
		if (!width)
			continue;
		bool wraps = style->width && column + 3 + width > style->width;
		if (column)
			g_string_append(line, wraps ? "\n" : "   ");
		column = width + (column && !wraps ? column + 3 : 0);
		text_append_coloured(line, style, colour, printable);
	}
	if (line->len)
		fprintf(out, "%s\n", line->str);
}

static void describe_metric(GString *out, const struct profile *profile, uint32_t index)
{
	const struct metric *metric = profile_metric(profile, index);
	g_string_append_printf(out, "%s: ", metric->name);
	units_amount(out, (double)profile_sum(profile, index), metric->unit);
	if (!g_strv_contains(
		    (const char *[]){UNIT_NANOSECONDS, UNIT_COUNT, "bytes", "", metric->name, NULL},
		    metric->unit))
		g_string_append_printf(out, " %s", metric->unit);
	g_string_append_printf(out, " (%s", units_kind(metric->kind));
	uint32_t samples = profile_find_metric(profile, METRIC_SAMPLES);
	if (samples != PROFILE_NONE && g_str_equal(metric->name, METRIC_TIME)) {
		int64_t count = profile_sum(profile, samples);
		units_count(g_string_append(out, ", "), count);
		g_string_append(out, count == 1 ? " sample" : " samples");
	}
	if (metric->total_kind != metric->kind)
		g_string_append_printf(out, "; totals %s", units_kind(metric->total_kind));
	g_string_append(out, ")\n");
}

static void describe(GString *out, const struct profile *profile, uint32_t metric)
{
	describe_metric(out, profile, metric);
	uint32_t calls = profile_find_metric(profile, METRIC_CALLS);
	if (calls != metric && profile_sum(profile, calls))
		describe_metric(out, profile, calls);
	if (profile->runs > 1)
		g_string_append_printf(out, "sum of %u runs\n", profile->runs);
	const struct metric *measure = profile_metric(profile, metric);
	double kept = (double)profile_sum(profile, metric),
	       all = kept + (double)measure->filtered_out;
	if (profile->overhead > 0 && !measure->filtered_out &&
	    g_str_equal(measure->name, METRIC_TIME)) {
		units_amount(g_string_append(out, "profiler's overhead, not included: "),
			     (double)profile->overhead, UNIT_NANOSECONDS);
		g_string_append_c(out, '\n');
	}
	if (measure->filtered_out && all != 0) {
		units_share(g_string_append(out, "filtered to "), kept / all);
		g_string_append(out, " of the whole\n");
	}
}

static void print_heading(const struct table *table, const struct text_style *style, FILE *out)
{
	g_autofree char *command = text_printable(table->profile->command);
	g_autofree char *fitted = text_fit(command, style->width ?: G_MAXINT);
	report_print_phrases(fitted, COLOUR_BOLD, style, out);
	g_autoptr(GString) summary = g_string_new(NULL);
	describe(summary, table->profile, table->metric);
	report_print_phrases(summary->str, NULL, style, out);
}

static void print_legend(unsigned marks, const struct text_style *style, FILE *out)
{
	g_autoptr(GString) legend = g_string_new(NULL);
	if (marks & MARK_RECURSIVE)
		g_string_append_printf(legend, "%s recursive\n", text_symbol("↺", "*"));
	if (marks & MARK_COMPACT)
		g_string_append(legend, "a name with no branch is a child of the one above\n");
	if (marks & MARK_UNKNOWN)
		g_string_append(legend, "? not counted\n");
	if (marks & MARK_AT_LEAST)
		g_string_append_printf(legend, "%s counted in part\n", text_symbol("≥", ">="));
	if (marks & MARK_ESTIMATED)
		g_string_append(legend, "~ estimated\n");
	report_print_phrases(legend->str, COLOUR_DIM, style, out);
}

void report_print_tables(const GPtrArray *tables, const struct text_style *style, FILE *out)
{
	unsigned marks = 0;
	for (guint i = 0; i < tables->len; i++) {
		const struct table *table = tables->pdata[i];
		fputc('\n', out);
		if (table->title)
			report_print_phrases(table->title, COLOUR_BOLD, style, out);
		if (table->rows->len)
			marks |= table_print_text(table, style, out);
		g_autoptr(GString) footer = g_string_new(NULL);
		if (table->left_out && table->is_inverted) {
			g_string_append(footer,
					"Smaller branches are not shown: see --top and --min");
		} else if (table->left_out) {
			units_count(footer, table->left_out);
			g_string_append(footer, " more not shown: see --top and --min");
		} else if (!table->rows->len) {
			g_string_append(footer, table->if_empty ?: "Nothing to show.");
		}
		report_print_phrases(footer->str, COLOUR_DIM, style, out);
	}
	print_legend(marks, style, out);
}

void report_print_json(const GPtrArray *tables, const char *fields, FILE *out)
{
	const struct table *first = tables->pdata[0];
	g_autoptr(GString) unit = g_string_new(NULL);
	json_append_string(unit, profile_metric(first->profile, first->metric)->unit);
	fprintf(out, "{\"unit\":%s,%s", unit->str, fields);
	for (guint i = 0; i < tables->len; i++) {
		fputc(',', out);
		table_print_json(tables->pdata[i], out);
	}
	fputs("}\n", out);
}

void report_print(const GPtrArray *tables, const struct report_options *options, FILE *out)
{
	const struct table *last = tables->pdata[tables->len - 1];
	if (options->format == REPORT_TEXT) {
		print_heading(last, &options->style, out);
		report_print_tables(tables, &options->style, out);
	} else if (options->format == REPORT_JSON) {
		g_autofree char *total = g_strdup_printf("\"total\":%" PRId64, last->whole);
		report_print_json(tables, total, out);
	} else {
		table_print_csv(last, out);
	}
}
