// A row for each function.
#include "report/report.h"

struct table *report_function_table(const struct profile *profile, uint32_t metric,
				    const bool *chosen)
{
	static const struct column name[] = {
		{COLUMN_FUNCTION, "name", .offset = offsetof(struct row, function)}};
	static const struct column rest[] = {
		{COLUMN_SELF_PER_CALL, NULL, "self/call", .spare = 5},
		{COLUMN_TOTAL_PER_CALL, NULL, "total/call", .spare = 2},
		{COLUMN_FUNCTION, NULL, "function"},
		{COLUMN_DEFINITION, NULL, "source", .spare = 3},
	};
	struct table *table = table_new("functions", profile, metric, sizeof(struct row));
	TABLE_ADD_COLUMNS(table, name);
	table_add_figures(table);
	TABLE_ADD_COLUMNS(table, rest);
	g_autofree struct figures *all = tally_functions(profile, metric);
	for (uint32_t i = 0; i < profile->functions->len; i++)
		if (all[i].used && (!chosen || chosen[i]))
			g_array_append_vals(table->rows, (&(struct row){all[i], .function = i}), 1);
	table_add_caveats(table);
	return table;
}

void report_functions(GPtrArray *tables, const struct profile *profile,
		      const struct report_options *options)
{
	struct table *table = report_function_table(profile, options->metric, NULL);
	table_select(table, report_selection(options, SORT_SELF, SCREENFUL));
	g_ptr_array_add(tables, table);
}

void report_top_functions(const struct profile *profile, uint32_t metric, uint32_t count, FILE *out)
{
	g_autoptr(Table) table = report_function_table(profile, metric, NULL);
	table_select(table, (struct selection){SORT_SELF, count});
	struct text_style style = text_style_of(out);
	if (table->rows->len)
		table_print_text(table, &style, out);
}
