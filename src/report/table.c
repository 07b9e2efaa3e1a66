#include "report/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct table *table_new(const char *key, const struct profile *profile, uint32_t metric,
			size_t row_size)
{
	struct table *table = g_new(struct table, 1);
	*table = (struct table){key,
				profile,
				metric,
				profile_sum(profile, metric),
				ARRAY_NEW(struct column),
				g_array_new(FALSE, TRUE, row_size),
				.measures_calls =
					metric == profile_find_metric(profile, METRIC_CALLS),
				.strings = g_string_chunk_new(4096)};
	return table;
}

void table_free(struct table *table)
{
	g_array_unref(table->columns);
	g_array_unref(table->rows);
	g_string_chunk_free(table->strings);
	g_free(table->title);
	g_free(table);
}

void table_add_figures(struct table *table)
{
	static const struct column columns[] = {
		{COLUMN_CALLS, "calls"},
		{COLUMN_SELF_SHARE, NULL, "self%"},
		{COLUMN_SELF, "self", "self", .spare = 1},
		{COLUMN_TOTAL_SHARE, NULL, "total%", .spare = 4},
		{COLUMN_TOTAL, "total", "total"},
		{COLUMN_CALLS, NULL, "calls"},
	};
	TABLE_ADD_COLUMNS(table, columns);
}

void table_add_caveats(struct table *table)
{
	static const struct column columns[] = {
		{COLUMN_FLAG, "estimated", .offset = offsetof(struct row, figures.estimated)},
		{COLUMN_FLAG, "inlined", .offset = offsetof(struct row, inlined)},
	};
	const struct profile *profile = table->profile;
	bool all_estimated = profile_metric(profile, table->metric)->total_kind == METRIC_ESTIMATED;
	bool estimated = false, inlined = false;
	for (uint32_t i = 0; i < table->rows->len; i++) {
		struct row *row = table_row(table, i);
		row->inlined = row->function != PROFILE_NONE &&
			       profile_function(profile, row->function)->flags & FUNCTION_INLINED;
		row->figures.estimated |= all_estimated;
		estimated |= row->figures.estimated;
		inlined |= row->inlined;
	}
	if (estimated)
		g_array_append_val(table->columns, columns[0]);
	if (inlined)
		g_array_append_val(table->columns, columns[1]);
}

static double figure_of(const struct row *row, enum sort_key key)
{
	const struct figures *figures = &row->figures;
	switch (key) {
	case SORT_SELF:
		return fabs((double)figures->self);
	case SORT_CALLS:
		return fabs((double)figures->calls);
	case SORT_PER_CALL:
		return figures->counted && figures->calls
			       ? fabs((double)figures->total / (double)figures->calls)
			       : 0;
	default:
		return fabs((double)figures->total);
	}
}

static const char *name_of(const struct table *table, const struct row *row)
{
	if (row->function != PROFILE_NONE)
		return profile_function(table->profile, row->function)->name;
	return row->label ?: "";
}

// What a row is sorted by, in falling order and then by name.
struct sort_entry {
	double figures[3];
	const char *name;
	uint32_t row;
};

static int compare_entries(const void *left, const void *right)
{
	const struct sort_entry *a = left, *b = right;
	for (size_t i = 0; i < G_N_ELEMENTS(a->figures); i++)
		if (a->figures[i] != b->figures[i])
			return a->figures[i] > b->figures[i] ? -1 : 1;
	return strcmp(a->name, b->name) ?: COMPARE(a->row, b->row);
}

// Sorts by `weights`, or if that is NULL by `key`.
static void sort_indices(const struct table *table, enum sort_key key, const double *weights,
			 uint32_t *indices, uint32_t count)
{
	if (count < 2)
		return;
	g_autofree struct sort_entry *entries = g_new(struct sort_entry, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct row *row = table_row(table, indices[i]);
		entries[i] = (struct sort_entry){.name = name_of(table, row), .row = indices[i]};
		if (key == SORT_NAME)
			continue;
		entries[i].figures[0] = weights ? weights[indices[i]] : figure_of(row, key);
		entries[i].figures[1] = figure_of(row, SORT_TOTAL);
		entries[i].figures[2] = figure_of(row, SORT_CALLS);
	}
	qsort(entries, count, sizeof(*entries), compare_entries);
	for (uint32_t i = 0; i < count; i++)
		indices[i] = entries[i].row;
}

void table_keep(struct table *table, const uint32_t *indices, uint32_t count)
{
	size_t size = g_array_get_element_size(table->rows);
	GArray *rows = g_array_set_size(g_array_sized_new(FALSE, FALSE, size, count), count);
	for (uint32_t i = 0; i < count; i++)
		memcpy(rows->data + i * size, table_row(table, indices[i]), size);
	table->left_out += table->rows->len - count;
	g_array_unref(table->rows);
	table->rows = rows;
}

double table_threshold(const struct table *table, enum sort_key key, double share)
{
	if (share == 0)
		return 0;
	int64_t whole = key == SORT_CALLS
				? profile_sum(table->profile,
					      profile_find_metric(table->profile, METRIC_CALLS))
				: table->whole;
	// With room for the rounding of a typed percentage.
	return MAX(fabs((double)whole) * share * (1 - 1e-12), 1e-9);
}

void table_select(struct table *table, struct selection selection)
{
	enum sort_key key = selection.sort ?: SORT_SELF;
	enum sort_key measure = key == SORT_SELF || key == SORT_CALLS ? key : SORT_TOTAL;
	double least = table_threshold(table, measure, selection.min);
	g_autofree uint32_t *kept = g_new0(uint32_t, table->rows->len);
	uint32_t count = 0;
	for (uint32_t i = 0; i < table->rows->len; i++)
		if (figure_of(table_row(table, i), measure) >= least)
			kept[count++] = i;
	sort_indices(table, key, NULL, kept, count);
	table_keep(table, kept, selection.top ? MIN(selection.top, count) : count);
}

// Weights never rise from a row to its children, so any cut leaves a whole tree.
static double *weigh_tree(const struct table *table, enum sort_key measure)
{
	bool adds_up = measure == SORT_CALLS && !table->is_inverted;
	double *weights = g_new0(double, table->rows->len);
	for (uint32_t i = table->rows->len; i--;) {
		const struct row *row = table_row(table, i);
		double own = figure_of(row, measure);
		weights[i] = adds_up ? weights[i] + own : MAX(weights[i], own);
		if (row->parent == PROFILE_NONE)
			continue;
		double *parent = &weights[row->parent];
		*parent = adds_up ? *parent + weights[i] : MAX(*parent, weights[i]);
	}
	return weights;
}

static int compare_weights(const void *left, const void *right, void *data)
{
	const double *weights = data;
	return COMPARE(weights[*(const uint32_t *)right], weights[*(const uint32_t *)left]);
}

// Gives `kept` in depth-first order. Siblings follow `key`, or their weights by default.
static uint32_t *depth_first(const struct table *table, const uint32_t *kept, uint32_t count,
			     enum sort_key key, const double *weights)
{
	// Children are grouped by their parent plus one, which puts the roots first.
	g_autofree uint32_t *starts = g_new0(uint32_t, table->rows->len + 2);
	for (uint32_t i = 0; i < count; i++)
		starts[table_row(table, kept[i])->parent + 1]++;
	for (uint32_t i = 1; i < table->rows->len + 2; i++)
		starts[i] += starts[i - 1];
	g_autofree uint32_t *children = g_new0(uint32_t, count + 1);
	for (uint32_t i = count; i--;)
		children[--starts[table_row(table, kept[i])->parent + 1]] = kept[i];

	uint32_t *order = g_new0(uint32_t, count + 1);
	g_autofree uint32_t *stack = g_new(uint32_t, count + 1);
	for (uint32_t done = 0, height = 0, group = 0;; group = order[done++] + 1) {
		uint32_t *siblings = children + starts[group],
			 size = starts[group + 1] - starts[group];
		sort_indices(table, key, key ? NULL : weights, siblings, size);
		while (size)
			stack[height++] = siblings[--size];
		if (!height)
			return order;
		order[done] = stack[--height];
	}
}

enum sort_key table_tree_measure(const struct table *table, enum sort_key sort)
{
	return sort == SORT_CALLS || !table->whole || table->measures_calls ? SORT_CALLS
									    : SORT_TOTAL;
}

void table_select_tree(struct table *table, struct selection selection)
{
	enum sort_key measure = table_tree_measure(table, selection.sort);
	g_autofree double *weights = weigh_tree(table, measure);
	double least = table_threshold(table, measure, selection.min);
	g_autofree uint32_t *kept = g_new0(uint32_t, table->rows->len + 1);
	uint32_t count = 0;
	for (uint32_t i = 0; i < table->rows->len; i++)
		if (weights[i] >= least)
			kept[count++] = i;
	if (selection.top && selection.top < count) {
		g_qsort_with_data(kept, (int)count, sizeof(*kept), compare_weights, weights);
		count = selection.top;
	}
	g_autofree uint32_t *order = depth_first(table, kept, count, selection.sort, weights);
	g_autofree uint32_t *position = g_new0(uint32_t, table->rows->len + 1);
	table_keep(table, order, count);
	for (uint32_t i = 0; i < count; i++) {
		struct row *row = table_row(table, i);
		row->id = position[order[i]] = i;
		row->parent = row->parent == PROFILE_NONE ? PROFILE_NONE : position[row->parent];
	}
	table->is_tree = true;
}
