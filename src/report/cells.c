#include "report/cells.h"

#include "report/units.h"
#include "util/text.h"

#include <math.h>

static void put_position(GString *out, struct position position)
{
	if (!position.file || !*position.file)
		return;
	text_append_printable(out, text_basename(position.file));
	if (position.line)
		units_integer(g_string_append_c(out, ':'), position.line);
}

static void put_source(GString *out, const struct profile *profile, uint32_t function,
		       struct position position)
{
	if ((position.file && *position.file) || function == PROFILE_NONE)
		put_position(out, position);
	else
		text_append_printable(out, text_basename(profile_module_path(profile, function)));
}

static void put_amount(GString *out, const struct table *table, double value)
{
	size_t start = out->len;
	units_amount(out, value, profile_metric(table->profile, table->metric)->unit);
	// Keeps the digits of seconds in line with those of smaller units.
	if (out->len > start + 2 && out->str[out->len - 1] == 's' && out->str[out->len - 2] == ' ')
		g_string_append_c(out, ' ');
}

static unsigned put_calls(GString *out, const struct figures *figures)
{
	if (!figures->counted && !figures->calls) {
		g_string_append_c(out, '?');
		return MARK_UNKNOWN;
	}
	if (!figures->counted)
		g_string_append(out, text_symbol("≥", ">="));
	units_count(out, figures->calls);
	return figures->counted ? 0 : MARK_AT_LEAST;
}

static unsigned put_figure(GString *out, const struct table *table, enum column_type type,
			   const struct row *row)
{
	const struct figures *figures = &row->figures;
	bool self =
		type == COLUMN_SELF || type == COLUMN_SELF_SHARE || type == COLUMN_SELF_PER_CALL;
	bool share = type == COLUMN_SELF_SHARE || type == COLUMN_TOTAL_SHARE;
	bool per_call = type == COLUMN_SELF_PER_CALL || type == COLUMN_TOTAL_PER_CALL;
	double value = (double)(self ? figures->self : figures->total);
	// Calls have a column of their own, and only gain a share.
	if (table->measures_calls && !(type == COLUMN_SELF_SHARE && figures->counted) &&
	    !(type == COLUMN_TOTAL_SHARE && table_sums_calls(table)))
		return 0;
	if (value == 0 || (self && row->no_self) || (share && !table->whole) ||
	    (per_call && (!figures->counted || !figures->calls)))
		return 0;
	// Where every total is an estimate, the heading says so.
	bool estimated =
		!self && figures->estimated &&
		profile_metric(table->profile, table->metric)->total_kind != METRIC_ESTIMATED;
	if (estimated)
		g_string_append_c(out, '~');
	if (share)
		units_share(out, value / (double)table->whole);
	else
		put_amount(out, table, per_call ? value / (double)figures->calls : value);
	return estimated ? MARK_ESTIMATED : 0;
}

static void put_real(GString *out, const struct table *table, const struct column *column,
		     double value)
{
	if (!isfinite(value) || (column->change && value == 0))
		return;
	if (column->change)
		g_string_append_c(out, value > 0 ? '+' : '-');
	value = column->change ? fabs(value) : value;
	if (column->type == COLUMN_SHARE)
		units_share(out, value);
	else if (column->type == COLUMN_COUNT)
		units_amount(out, value, UNIT_COUNT);
	else
		put_amount(out, table, value);
}

unsigned cell_format(const struct table *table, const struct column *column, const struct row *row,
		     GString *out)
{
	const void *field = (const char *)row + column->offset;
	switch (column->type) {
	case COLUMN_CALLS:
		return put_calls(out, &row->figures);
	case COLUMN_CALLS_MADE:
		return row->figures.calls ? put_calls(out, &row->figures) : 0;
	case COLUMN_COUNT:
		if (isnan(*(const double *)field) && !column->change)
			return put_calls(out, &(struct figures){0});
		put_real(out, table, column, *(const double *)field);
		return 0;
	case COLUMN_AMOUNT:
	case COLUMN_SHARE:
		put_real(out, table, column, *(const double *)field);
		return 0;
	case COLUMN_NUMBER:
		if (*(const uint32_t *)field != PROFILE_NONE)
			units_integer(out, *(const uint32_t *)field);
		return 0;
	case COLUMN_MOMENT:
		g_string_append_printf(out, "%.3fs", (double)*(const int64_t *)field / 1e9);
		return 0;
	case COLUMN_TEXT:
		text_append_printable(out, *(const char *const *)field ?: "");
		return 0;
	case COLUMN_POSITION:
		put_source(out, table->profile, row->function, *(const struct position *)field);
		return 0;
	case COLUMN_DEFINITION:
		if (row->function != PROFILE_NONE) {
			const struct function *function =
				profile_function(table->profile, row->function);
			put_source(out, table->profile, row->function,
				   (struct position){function->file, function->line});
		}
		return 0;
	default:
		return put_figure(out, table, column->type, row);
	}
}

const char *cell_colour(const struct table *table, const struct column *column,
			const struct row *row)
{
	double self = fabs((double)row->figures.self / (double)(table->whole ?: 1));
	if (column->change)
		return *(const double *)((const char *)row + column->offset) > 0 ? COLOUR_RED
										 : COLOUR_GREEN;
	switch (column->type) {
	case COLUMN_SELF:
	case COLUMN_SELF_SHARE:
		if (self >= 0.1)
			return COLOUR_RED;
		return self >= 0.02 ? COLOUR_YELLOW : NULL;
	case COLUMN_CALLS:
		return row->figures.counted ? NULL : COLOUR_DIM;
	case COLUMN_POSITION:
	case COLUMN_DEFINITION:
	case COLUMN_NUMBER:
		return COLOUR_DIM;
	default:
		return NULL;
	}
}
