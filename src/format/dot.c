// The call graph, or the tree of contexts, for Graphviz: as its dot language, or drawn by it.
#include "format/stacks.h"
#include "profile/names.h"
#include "profile/tally.h"
#include "report/units.h"
#include "util/text.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

// Graphviz's time grows steeply with the size of a graph, and so does a reader's.
#define GRAPH_MIN_PERCENT 0.5
#define TREE_MIN_PERCENT 0.01
enum {
	GRAPH_TOP = 80,
	EDGES_PER_NODE = 3,
	NAME_COLUMNS = 48,
	TOOLTIP_COLUMNS = 1000,
};

struct drawing {
	const struct profile *profile;
	const struct metric *metric;
	uint32_t metric_index;
	double whole, least; // The total, and the least that is drawn.
	bool calls;	     // The metric is calls, which have no inclusive figure.
	GString *text;
};

// Graphviz gives a meaning to backslashes, and to entities.
static void put_escaped(GString *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			g_string_append_c(out, '\\');
		g_string_append_c(out, *text);
		if (*text == '&')
			g_string_append(out, "amp;");
	}
}

static void put_fitted(GString *out, const char *text, int columns)
{
	g_autofree char *printable = text_printable(text);
	g_autofree char *fitted = text_fit(printable, columns);
	put_escaped(out, fitted);
}

static double share_of(const struct drawing *drawing, int64_t value)
{
	return drawing->whole ? (double)value / drawing->whole : 0;
}

static void put_cost(const struct drawing *drawing, const char *before, int64_t value)
{
	units_amount(g_string_append(drawing->text, before), (double)value, drawing->metric->unit);
	g_string_append_printf(drawing->text, " (%.2f%%)", 100 * share_of(drawing, value));
}

// From pale yellow to strong red, on all of which black text can be read.
static void put_shade(const struct drawing *drawing, const char *key, int64_t value,
		      double brightness)
{
	double heat = sqrt(MIN(fabs(share_of(drawing, value)), 1));
	g_string_append_printf(drawing->text, "%s=\"%.3f %.3f %.3f\"", key, 0.14 - 0.12 * heat,
			       0.04 + 0.6 * heat, brightness);
}

static void put_node(const struct drawing *drawing, uint32_t id, uint32_t function,
		     const struct figures *figures)
{
	GString *text = drawing->text;
	const char *name = profile_function(drawing->profile, function)->name;
	g_autofree char *shortened = name_shorten(name, NAME_COLUMNS);
	g_string_append_printf(text, "\tn%u [label=\"", id);
	put_escaped(text, shortened);
	put_cost(drawing, figures->estimated ? "\\n~" : "\\n", figures->total);
	if (figures->self && figures->self != figures->total)
		put_cost(drawing, "\\nself ", figures->self);
	if (figures->counted && !drawing->calls) {
		units_count(g_string_append(text, "\\n"), figures->calls);
		g_string_append(text, figures->calls == 1 ? " call" : " calls");
	}
	put_fitted(g_string_append(text, "\", tooltip=\""), name, TOOLTIP_COLUMNS);
	put_shade(drawing, "\", fillcolor", figures->total, 1);
	g_string_append_printf(text, ", fontsize=%.0f];\n",
			       11 + 12 * sqrt(MIN(fabs(share_of(drawing, figures->self)), 1)));
}

// Leaves the list of attributes open.
static void start_edge(const struct drawing *drawing, uint32_t from, uint32_t to, int64_t value)
{
	g_string_append_printf(drawing->text, "\tn%u -> n%u [penwidth=%.1f, ", from, to,
			       1 + 4 * MIN(fabs(share_of(drawing, value)), 1));
	put_shade(drawing, "color", value, 0.6);
}

static void put_arc(const struct drawing *drawing, const struct place_figures *arc)
{
	const struct figures *figures = &arc->figures;
	GString *text = drawing->text;
	start_edge(drawing, arc->function, arc->callee, figures->total);
	g_string_append(text, figures->recursive ? ", style=dashed, label=\"" : ", label=\"");
	bool costed = figures->total && !drawing->calls;
	if (costed)
		units_amount(g_string_append(text, figures->estimated ? "  ~" : "  "),
			     (double)figures->total, drawing->metric->unit);
	if (figures->calls) {
		units_count(g_string_append(text, costed ? "\\n  " : "  "), figures->calls);
		g_string_append(text, "\u00d7");
	}
	g_string_append(text, "\"];\n");
}

static int by_size(const void *left, const void *right)
{
	const struct place_figures *a = left, *b = right;
	return COMPARE(ABS(b->figures.total), ABS(a->figures.total))
		       ?: COMPARE(b->figures.calls, a->figures.calls);
}

// Returns how many functions have a cost but were left out. Each one drawn keeps the costliest
// arc into it and its recursion; other arcs must earn their place.
static uint32_t put_graph(const struct drawing *drawing, uint32_t top)
{
	const struct profile *profile = drawing->profile;
	g_autofree struct figures *figures = tally_functions(profile, drawing->metric_index);
	g_autoptr(GArray) ranked = ARRAY_NEW(struct place_figures);
	for (uint32_t i = 0; i < profile->functions->len; i++)
		if (figures[i].total || (figures[i].used && !drawing->least))
			g_array_append_vals(
				ranked,
				&(struct place_figures){.function = i, .figures = figures[i]}, 1);
	g_array_sort(ranked, by_size);

	enum {
		HIDDEN,
		DRAWN,
		REACHED
	};
	g_autofree uint8_t *state = g_new0(uint8_t, profile->functions->len);
	uint32_t drawn = 0;
	ARRAY_EACH(struct place_figures, row, ranked) {
		if (drawn == top || fabs((double)row->figures.total) < drawing->least)
			break;
		put_node(drawing, row->function, row->function, &row->figures);
		state[row->function] = DRAWN;
		drawn++;
	}

	g_autoptr(GArray) arcs = tally_arcs(profile, drawing->metric_index, false);
	g_array_sort(arcs, by_size);
	uint64_t room = drawing->least ? (uint64_t)drawn * (EDGES_PER_NODE - 1) : UINT64_MAX;
	ARRAY_EACH(struct place_figures, arc, arcs) {
		if (arc->function == PROFILE_NONE || !state[arc->function] || !state[arc->callee])
			continue;
		if (arc->function != arc->callee) {
			bool spare = state[arc->callee] == REACHED;
			if (spare &&
			    (!room || fabs((double)arc->figures.total) < drawing->least / 5))
				continue;
			room -= spare;
			state[arc->callee] = REACHED;
		}
		put_arc(drawing, arc);
	}
	return ranked->len - drawn;
}

static int by_total(const void *left, const void *right)
{
	const struct stack_row *a = left, *b = right;
	return COMPARE(ABS(b->total), ABS(a->total));
}

// Returns how many contexts were left out.
static uint32_t put_tree(const struct drawing *drawing, uint32_t top)
{
	g_autoptr(GArray) rows = stacks_by_name(drawing->profile, drawing->metric_index);
	double least = drawing->least;
	if (top < rows->len) {
		g_autoptr(GArray) ranked = g_array_copy(rows);
		g_array_sort(ranked, by_total);
		least = MAX(least,
			    fabs((double)ARRAY_AT(struct stack_row, ranked, top - 1)->total));
	}
	g_autofree uint32_t *path = g_new0(uint32_t, rows->len);
	uint32_t drawn = 0, depth = 0; // Deeper rows are under one that was left out.
	ARRAY_EACH(struct stack_row, row, rows) {
		if (row->depth > depth)
			continue;
		depth = row->depth;
		if (drawn == top || fabs((double)row->total) < least)
			continue;
		put_node(drawing, drawn, row->function, &(struct figures){row->self, row->total});
		if (depth) {
			start_edge(drawing, path[depth - 1], drawn, row->total);
			g_string_append(drawing->text, "];\n");
		}
		path[depth++] = drawn++;
	}
	return rows->len - drawn;
}

static void put_title(const struct drawing *drawing, uint32_t left_out, const char *what)
{
	GString *text = g_string_append(drawing->text, "\tlabel=\"");
	g_autofree char *title = format_title(drawing->profile, drawing->metric_index);
	put_fitted(text, title, 3 * NAME_COLUMNS);
	if (left_out) {
		units_count(g_string_append(text, "\\nNot drawn: "), left_out);
		g_string_append_printf(text, " cheaper %s%s", what, left_out == 1 ? "" : "s");
	}
	g_string_append(text, "\";\n");
}

static bool dot_write(const struct profile *profile, const struct write_options *options, FILE *out,
		      GError **error)
{
	uint32_t metric = format_metric(profile, options, error);
	if (metric == PROFILE_NONE)
		return false;
	g_autoptr(GString) text = g_string_new(
		"digraph profile {\n"
		"\tgraph [fontname=Helvetica, labelloc=t, nodesep=0.2, ranksep=0.3, tooltip=\" "
		"\"];\n"
		"\tnode [fontname=Helvetica, shape=box, style=\"filled,rounded\", color=gray40];\n"
		"\tedge [fontname=Helvetica, fontsize=10, arrowsize=0.7];\n");
	struct drawing drawing = {profile, profile_metric(profile, metric), metric,
				  fabs((double)profile_sum(profile, metric)), .text = text};
	drawing.calls = g_str_equal(drawing.metric->name, METRIC_CALLS);
	double percent = options->tree ? TREE_MIN_PERCENT : GRAPH_MIN_PERCENT;
	drawing.least =
		drawing.whole * (options->min_percent ? *options->min_percent : percent) / 100;
	uint32_t top = options->tree || options->min_percent ? UINT32_MAX : GRAPH_TOP;
	if (options->top)
		top = options->top;
	uint32_t left_out = options->tree ? put_tree(&drawing, top) : put_graph(&drawing, top);
	put_title(&drawing, left_out, options->tree ? "context" : "function");
	fprintf(out, "%s}\n", text->str);
	return true;
}

static void read_from(void *file)
{
	dup2(fileno(file), STDIN_FILENO);
}

static bool run_graphviz(FILE *graph, FILE *out, GError **error)
{
	if (fseek(graph, 0, SEEK_SET) != 0 || ferror(graph))
		return fail_errno(error, "cannot hand the graph to Graphviz");
	g_autofree char *picture = NULL, *complaint = NULL;
	g_autoptr(GError) cause = NULL;
	int status;
	if (!g_spawn_sync(NULL, (char *[]){"dot", "-Tsvg", NULL}, NULL,
			  G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN, read_from, graph,
			  &picture, &complaint, &status, &cause))
		return fail(error, ERROR_SYSTEM,
			    "svg needs Graphviz's dot (install graphviz, or use --to dot): %s",
			    cause->message);
	if (!g_spawn_check_wait_status(status, &cause))
		return fail(error, ERROR_SYSTEM, "Graphviz's dot failed: %s",
			    *complaint ? g_strstrip(complaint) : cause->message);
	fputs(picture, out);
	return true;
}

static bool svg_write(const struct profile *profile, const struct write_options *options, FILE *out,
		      GError **error)
{
	int fd = memfd_create("graph", MFD_CLOEXEC);
	FILE *graph = fd < 0 ? NULL : fdopen(fd, "w+");
	if (!graph)
		return fail_errno(error, "cannot make a file for Graphviz");
	bool done = dot_write(profile, options, graph, error) && run_graphviz(graph, out, error);
	fclose(graph);
	return done;
}

const struct format format_dot = {
	.name = "dot",
	.summary = "the call graph, or with --tree the contexts, for Graphviz",
	.draws = DRAWS_GRAPH,
	.write = dot_write,
};

const struct format format_svg = {
	.name = "svg",
	.summary = "the same, drawn by Graphviz",
	.draws = DRAWS_GRAPH,
	.write = svg_write,
};
