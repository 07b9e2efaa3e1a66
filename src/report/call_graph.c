// Callers and callees: in text a block for each function, and as data a list of arcs.
#include "report/report.h"

enum {
	GRAPH_SCREENFUL = 10,
	ARCS_SCREENFUL = 15
};

struct arc_row {
	struct row row; // Its function is the callee, or in a block the one that the row names.
	uint32_t caller;
	struct position site;
};

// The arcs that touch a listed function.
static struct table *arc_table(const struct table *functions, bool by_line)
{
	static const struct column columns[] = {
		{COLUMN_FUNCTION, "caller", .offset = offsetof(struct arc_row, caller)},
		{COLUMN_FUNCTION, "callee", .offset = offsetof(struct row, function)},
		{COLUMN_CALLS, "calls"},
		{COLUMN_SELF, "self"},
		{COLUMN_TOTAL, "total"},
		{COLUMN_FLAG, "recursive", .offset = offsetof(struct row, figures.recursive)},
	};
	static const struct column site[] = {
		{COLUMN_POSITION, "site", .offset = offsetof(struct arc_row, site)}};
	const struct profile *profile = functions->profile;
	struct table *table = table_new("arcs", profile, functions->metric, sizeof(struct arc_row));
	TABLE_ADD_COLUMNS(table, columns);
	if (by_line)
		TABLE_ADD_COLUMNS(table, site);
	g_autofree bool *listed = g_new0(bool, profile->functions->len);
	for (uint32_t i = 0; i < functions->rows->len; i++)
		listed[table_row(functions, i)->function] = true;
	g_autoptr(GArray) arcs = tally_arcs(profile, functions->metric, by_line);
	ARRAY_EACH(struct place_figures, arc, arcs) {
		struct arc_row row = {{arc->figures, .function = arc->callee,
				       .no_self = profile->stackless && !table->measures_calls},
				      arc->function,
				      {arc->file, arc->line}};
		if (listed[arc->callee] || (arc->function != PROFILE_NONE && listed[arc->function]))
			g_array_append_val(table->rows, row);
	}
	table_add_caveats(table);
	return table;
}

// The arcs of each function on one side, as lists threaded through the table in its order.
struct side {
	uint32_t *first, *next;
	enum row_role role; // Of the function at the far end.
};

static struct side list_side(const struct table *arcs, enum row_role role)
{
	struct side side = {indices_new(arcs->profile->functions->len),
			    indices_new(arcs->rows->len), role};
	for (uint32_t i = arcs->rows->len; i--;) {
		const struct arc_row *arc = (const struct arc_row *)table_row(arcs, i);
		uint32_t near = role == ROW_CALLER ? arc->row.function : arc->caller;
		if (near != PROFILE_NONE) {
			side.next[i] = side.first[near];
			side.first[near] = i;
		}
	}
	return side;
}

static void add_side(struct table *blocks, const struct table *arcs, struct side side,
		     uint32_t function, uint32_t limit)
{
	uint32_t count = 0;
	for (uint32_t i = side.first[function]; i != PROFILE_NONE; i = side.next[i]) {
		if (limit && count++ >= limit) {
			blocks->left_out++;
			continue;
		}
		struct arc_row arc = *(const struct arc_row *)table_row(arcs, i);
		arc.row.role = side.role;
		arc.row.function = side.role == ROW_CALLER ? arc.caller : arc.row.function;
		arc.row.label = "[no known caller]";
		g_array_append_val(blocks->rows, arc);
	}
}

static struct table *block_table(const struct table *functions, const struct table *arcs,
				 bool by_line, uint32_t limit)
{
	const struct column columns[] = {
		{COLUMN_TOTAL_SHARE, NULL, "total%"},
		{COLUMN_TOTAL, NULL, "total"},
		{COLUMN_SELF_SHARE, NULL, "self%", .spare = functions->measures_calls ? 0 : 4},
		{COLUMN_SELF, NULL, "self", .spare = 2},
		{COLUMN_CALLS, NULL, "calls"},
		{COLUMN_TOTAL_PER_CALL, NULL, "total/call", .spare = 5},
		{COLUMN_FUNCTION, NULL, "function"},
		by_line ? (struct column){COLUMN_POSITION, NULL, "call site",
					  offsetof(struct arc_row, site)}
			: (struct column){COLUMN_DEFINITION, NULL, "source", .spare = 3},
	};
	struct table *blocks =
		table_new("blocks", arcs->profile, arcs->metric, sizeof(struct arc_row));
	TABLE_ADD_COLUMNS(blocks, columns);
	blocks->left_out = functions->left_out + arcs->left_out;
	struct side callers = list_side(arcs, ROW_CALLER), callees = list_side(arcs, ROW_CALLEE);
	for (uint32_t i = 0; i < functions->rows->len; i++) {
		struct arc_row subject = {*table_row(functions, i)};
		const struct function *function =
			profile_function(arcs->profile, subject.row.function);
		subject.row.role = ROW_SUBJECT;
		subject.site = (struct position){function->file, function->line};
		uint32_t start = blocks->rows->len;
		add_side(blocks, arcs, callers, subject.row.function, limit);
		g_array_append_val(blocks->rows, subject);
		add_side(blocks, arcs, callees, subject.row.function, limit);
		table_row(blocks, start)->starts_block = true;
	}
	g_free(callers.first);
	g_free(callers.next);
	g_free(callees.first);
	g_free(callees.next);
	table_add_caveats(blocks);
	return blocks;
}

void report_graph(GPtrArray *tables, const struct profile *profile, const bool *chosen,
		  const struct report_options *options)
{
	// The selection is of functions in the whole graph, and of arcs around chosen functions.
	struct selection of_functions = report_selection(options, SORT_TOTAL, GRAPH_SCREENFUL);
	struct selection of_arcs =
		report_selection(options, SORT_TOTAL, chosen ? SCREENFUL : ARCS_SCREENFUL);
	if (chosen)
		of_functions = (struct selection){of_functions.sort};
	else if (options->selected)
		of_arcs.top = 0;
	g_autoptr(Table) functions = report_function_table(profile, options->metric, chosen);
	table_select(functions, of_functions);
	g_autoptr(Table) arcs = arc_table(functions, options->by_line);
	uint32_t per_side = 0;
	if (options->format == REPORT_TEXT) {
		per_side = of_arcs.top;
		of_arcs.top = 0;
	}
	table_select(arcs, of_arcs);
	if (options->format == REPORT_TEXT) {
		g_ptr_array_add(tables, block_table(functions, arcs, options->by_line, per_side));
	} else {
		g_ptr_array_add(tables, g_steal_pointer(&functions));
		g_ptr_array_add(tables, g_steal_pointer(&arcs));
	}
}
