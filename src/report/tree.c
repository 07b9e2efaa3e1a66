// The tree of calling contexts, and the inverted tree.
#include "report/report.h"

#include "profile/contexts.h"
#include "profile/inverted.h"

// Text cannot show a large tree whole, so by default it leaves out what is under this share.
#define DEFAULT_MIN 0.01
enum {
	SMALL_TREE = 100
};
// An inverted tree grows with the depth of the stacks, so even data has a default.
#define DEFAULT_INVERTED_MIN 0.001

static void add_columns(struct table *table)
{
	static const struct column data[] = {
		{COLUMN_NUMBER, "id", .offset = offsetof(struct row, id)},
		{COLUMN_NUMBER, "parent", .offset = offsetof(struct row, parent)},
		{COLUMN_NUMBER, "depth", .offset = offsetof(struct row, depth)},
		{COLUMN_FUNCTION, "name", .offset = offsetof(struct row, function)},
		{COLUMN_FLAG, "recursive", .offset = offsetof(struct row, figures.recursive)},
		{COLUMN_CALLS, "calls"},
	};
	static const struct column downward[] = {
		{COLUMN_TOTAL_SHARE, NULL, "total%"},
		{COLUMN_TOTAL, "total", "total", .spare = 1},
		{COLUMN_SELF_SHARE, NULL, "self%"},
		{COLUMN_SELF, "self", "self", .spare = 3},
		{COLUMN_CALLS, NULL, "calls"},
		{COLUMN_TOTAL_PER_CALL, NULL, "total/call", .spare = 4},
		{COLUMN_FUNCTION, NULL, "function"},
		{COLUMN_DEFINITION, NULL, "source", .spare = 2},
	};
	static const struct column upward[] = {
		{COLUMN_SELF_SHARE, NULL, "self%"},
		{COLUMN_SELF, "self", "self", .spare = 1},
		{COLUMN_CALLS, NULL, "calls"},
		{COLUMN_FUNCTION, NULL, "function and callers"},
		{COLUMN_DEFINITION, NULL, "source", .spare = 2},
	};
	TABLE_ADD_COLUMNS(table, data);
	if (table->is_inverted)
		TABLE_ADD_COLUMNS(table, upward);
	else
		TABLE_ADD_COLUMNS(table, downward);
	table_add_caveats(table);
}

void report_tree(GPtrArray *tables, const struct profile *profile,
		 const struct report_options *options)
{
	struct table *table = table_new("tree", profile, options->metric, sizeof(struct row));
	uint32_t calls = profile->call_detail == CALLS_BY_CONTEXT
				 ? profile_find_metric(profile, METRIC_CALLS)
				 : PROFILE_NONE;
	g_autoptr(Contexts) contexts = contexts_new(profile);
	g_autofree int64_t *entries = contexts_entries(contexts, calls);
	g_autofree int64_t *self = contexts_self(contexts, options->metric);
	g_autofree int64_t *totals = contexts_totals(contexts, options->metric);
	g_array_set_size(table->rows, contexts->all->len);
	for (uint32_t i = 0; i < contexts->all->len; i++) {
		const struct context *context = contexts_at(contexts, i);
		struct figures figures = {
			.self = table->measures_calls ? entries[i] : self[i],
			.total = table->measures_calls ? entries[i] : totals[i],
			.calls = entries[i],
			.counted = calls != PROFILE_NONE &&
				   profile_function(profile, context->function)->flags &
					   FUNCTION_COUNTED,
			.recursive = context->folds_to != PROFILE_NONE,
		};
		*table_row(table, i) = (struct row){figures, NULL, context->function,
						    context->depth, .parent = context->parent};
	}
	for (uint32_t i = table->rows->len; table->measures_calls && i--;) {
		const struct row *row = table_row(table, i);
		if (row->parent != PROFILE_NONE)
			table_row(table, row->parent)->figures.total += row->figures.total;
	}
	struct selection selection = options->selection;
	if (!options->selected && options->format == REPORT_TEXT && table->rows->len > SMALL_TREE)
		selection.min = DEFAULT_MIN;
	table_select_tree(table, selection);
	add_columns(table);
	g_ptr_array_add(tables, table);
}

bool report_inverted(GPtrArray *tables, const struct profile *profile,
		     const struct report_options *options, GError **error)
{
	struct table *table = table_new("tree", profile, options->metric, sizeof(struct row));
	g_ptr_array_add(tables, table);
	table->is_inverted = true;
	struct selection selection = options->selection;
	if (!options->min_given && profile->nodes->len > SMALL_TREE)
		selection.min = options->format == REPORT_TEXT && !options->selected
					? DEFAULT_MIN
					: DEFAULT_INVERTED_MIN;
	enum sort_key measure = table_tree_measure(table, selection.sort);
	g_autoptr(GArray) branches =
		inverted_tree(profile, options->metric, measure == SORT_CALLS,
			      table_threshold(table, measure, selection.min), error);
	if (!branches)
		return false;
	ARRAY_EACH(struct branch, branch, branches) {
		struct row row = {branch->figures, NULL, branch->function, branch->depth,
				  .parent = branch->parent};
		g_array_append_val(table->rows, row);
	}
	table_select_tree(table, selection);
	add_columns(table);
	return true;
}
