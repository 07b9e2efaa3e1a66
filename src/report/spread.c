// How functions vary between the runs of a merged profile.
#include "report/report.h"

#include <math.h>

struct range {
	double least, mean, most;
};

struct spread_row {
	struct row row;
	struct range self, total, calls;
};

static void set_ranges(struct spread_row *row, const struct spread *spread, bool calls)
{
	struct range *self = calls ? &row->calls : &row->self;
	*self = (struct range){(double)spread->least_self, self->mean, (double)spread->most_self};
	if (!calls)
		row->total = (struct range){(double)spread->least_total, row->total.mean,
					    (double)spread->most_total};
}

static void add_range(struct table *table, enum column_type type, const char *name, size_t offset,
		      int spare)
{
	static const char *const ends[] = {"least", "mean", "most"};
	for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
		g_autofree char *key = g_strconcat(name, "_", ends[i], NULL);
		g_autofree char *title =
			i ? g_strdup(ends[i]) : g_strconcat(name, ":", ends[i], NULL);
		struct column column = {type, g_string_chunk_insert(table->strings, key),
					g_string_chunk_insert(table->strings, title),
					offset + i * sizeof(double), spare};
		g_array_append_val(table->columns, column);
	}
}

static void add_columns(struct table *table, enum sort_key sort)
{
	// The figure that the rows are sorted by is the last to go.
	bool by_calls = sort == SORT_CALLS || table->measures_calls, by_total = sort == SORT_TOTAL;
	static const struct column name[] = {
		{COLUMN_FUNCTION, "name", .offset = offsetof(struct row, function)}};
	static const struct column rest[] = {{COLUMN_FUNCTION, NULL, "function"},
					     {COLUMN_DEFINITION, NULL, "source", .spare = 4}};
	TABLE_ADD_COLUMNS(table, name);
	if (!table->measures_calls) {
		add_range(table, COLUMN_AMOUNT, "self", offsetof(struct spread_row, self),
			  by_calls || by_total);
		add_range(table, COLUMN_AMOUNT, "total", offsetof(struct spread_row, total),
			  by_total ? 0 : 3);
	}
	add_range(table, COLUMN_COUNT, "calls", offsetof(struct spread_row, calls),
		  by_calls ? 0 : 2);
	TABLE_ADD_COLUMNS(table, rest);
}

static struct spread_row mean_row(const struct profile *profile, struct figures figures,
				  uint32_t function)
{
	double runs = profile->runs;
	return (struct spread_row){{figures, "[all]", function},
				   .self.mean = (double)figures.self / runs,
				   .total.mean = (double)figures.total / runs,
				   .calls.mean = (double)figures.calls / runs};
}

void report_spread(GPtrArray *tables, const struct profile *profile,
		   const struct report_options *options)
{
	struct table *table =
		table_new("functions", profile, options->metric, sizeof(struct spread_row));
	add_columns(table, options->selection.sort);
	uint32_t count = profile->functions->len,
		 calls = profile_find_metric(profile, METRIC_CALLS);
	g_autofree struct figures *all = tally_functions(profile, options->metric);
	// The last is for the whole profile.
	g_autofree struct spread_row *rows = g_new(struct spread_row, count + 1);
	for (uint32_t i = 0; i < count; i++)
		rows[i] = mean_row(profile, all[i], i);
	rows[count] =
		mean_row(profile,
			 (struct figures){table->whole, table->whole, profile_sum(profile, calls),
					  tally_counts_calls(profile)},
			 PROFILE_NONE);
	ARRAY_EACH(struct spread, spread, profile->spreads)
		if (spread->metric == options->metric || spread->metric == calls)
			set_ranges(&rows[MIN(spread->function, count)], spread,
				   spread->metric == calls);
	for (uint32_t i = 0; i <= count; i++) {
		if (!rows[i].row.figures.counted)
			rows[i].calls = (struct range){NAN, NAN, NAN};
		if (rows[i].row.figures.used)
			g_array_append_val(table->rows, rows[i]);
	}
	table_select(table, report_selection(options, SORT_SELF, SCREENFUL));
	g_array_prepend_val(table->rows, rows[count]);
	table_add_caveats(table);
	g_ptr_array_add(tables, table);
}
