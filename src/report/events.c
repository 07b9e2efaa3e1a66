// What the program said while it ran: its markers, and the values of its variables.
#include "report/report.h"

struct event_row {
	struct row row;
	int64_t time;
	const char *value;
};

static int compare_times(const void *left, const void *right)
{
	return COMPARE(((const struct event_row *)left)->time,
		       ((const struct event_row *)right)->time);
}

void report_events(GPtrArray *tables, const struct profile *profile, bool variables,
		   const struct report_options *options)
{
	static const struct column time[] = {
		{COLUMN_MOMENT, "time", "time", offsetof(struct event_row, time)}};
	static const struct column marker[] = {
		{COLUMN_TEXT, "text", "marker", offsetof(struct row, label)}};
	static const struct column variable[] = {
		{COLUMN_TEXT, "name", "variable", offsetof(struct row, label)},
		{COLUMN_TEXT, "value", "value", offsetof(struct event_row, value)},
	};
	struct table *table = table_new(variables ? "variables" : "markers", profile,
					options->metric, sizeof(struct event_row));
	TABLE_ADD_COLUMNS(table, time);
	if (variables) {
		TABLE_ADD_COLUMNS(table, variable);
		ARRAY_EACH(struct reading, reading, profile->readings) {
			struct event_row row = {
				{.label = reading->variable}, reading->time, reading->value};
			g_array_append_val(table->rows, row);
		}
	} else {
		TABLE_ADD_COLUMNS(table, marker);
		ARRAY_EACH(struct marker, event, profile->markers) {
			struct event_row row = {{.label = event->text}, event->time};
			g_array_append_val(table->rows, row);
		}
	}
	g_array_sort(table->rows, compare_times);
	uint32_t top = options->selection.top;
	table->left_out = top && top < table->rows->len ? table->rows->len - top : 0;
	g_array_set_size(table->rows, table->rows->len - table->left_out);
	g_ptr_array_add(tables, table);
}
