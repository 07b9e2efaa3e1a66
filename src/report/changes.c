#include "report/changes.h"

#include "profile/names.h"
#include "report/units.h"
#include "util/text.h"

#include <string.h>

enum {
	CHANGES_SCREENFUL = 15,
	// A context's row spells out its path, so by default there are no more than this.
	CONTEXTS_LIMIT = 1000,
};

struct change_row {
	struct row row;
	struct changes changes;
	bool self_is_real, total_is_real;
	// Of the figure that a table of text is about.
	struct change shown;
	double size, growth;
	const char *verdict;
};

// The figures of either functions or contexts.
struct subjects {
	const struct diff *diff;
	const struct changes *all;
	uint32_t count;
	const struct contexts *contexts; // Or NULL.
	enum sort_key sort;
};

static struct change figure_of(const struct changes *changes, enum sort_key key)
{
	if (key == SORT_CALLS)
		return changes->calls;
	return key == SORT_TOTAL ? changes->total : changes->self;
}

static double size_of(struct change change)
{
	return isnan(change_size(change)) ? 0 : fabs(change_size(change));
}

struct rank {
	double real, calls, any; // Compared in this order.
	uint32_t subject;
};

static int compare_ranks(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;
	return COMPARE(b->real, a->real) ?: COMPARE(b->calls, a->calls) ?: COMPARE(b->any, a->any) ?: COMPARE(a->subject, b->subject);
}

enum interest {
	EVERYTHING,
	ANY_CHANGE,
	REAL_CHANGE,
	REAL_CHANGE_OR_CALLS
};

// Real changes come first, the largest at the top. Then come changes in calls, and then noise.
static GArray *rank_subjects(const struct subjects *subjects, enum sort_key key,
			     enum interest interest, double min)
{
	struct change whole = figure_of(&subjects->diff->whole, key);
	double least = min > 0 ? min * fmax(fabs(whole.old), fabs(whole.new)) : 0;
	GArray *ranks = ARRAY_NEW(struct rank);
	for (uint32_t i = 0; i < subjects->count; i++) {
		const struct changes *changes = &subjects->all[i];
		struct change change = figure_of(changes, key);
		struct rank rank = {change_is_real(change) ? size_of(change) : 0,
				    size_of(changes->calls), size_of(change), i};
		const bool wanted[] = {true, rank.any > 0, rank.real > 0,
				       rank.real > 0 || rank.calls > 0};
		if (interest == ANY_CHANGE)
			rank.calls = 0;
		if (changes->used && wanted[interest] && rank.any >= least)
			g_array_append_val(ranks, rank);
	}
	g_array_sort(ranks, compare_ranks);
	return ranks;
}

// Innermost first, so that cutting it short loses the frames that say least.
static char *short_path(const struct contexts *contexts, uint32_t context, bool full_names)
{
	enum {
		NAME_WIDTH = 40,
		ENOUGH = 400
	};
	GString *path = g_string_new(NULL);
	for (; context != PROFILE_NONE && (full_names || path->len < ENOUGH);
	     context = contexts_at(contexts, context)->parent) {
		const char *name = profile_function(contexts->profile,
						    contexts_at(contexts, context)->function)
					   ->name;
		g_autofree char *shown =
			full_names ? g_strdup(name) : name_shorten(name, NAME_WIDTH);
		g_string_append_printf(path, "%s%s", path->len ? text_symbol(" ← ", " <- ") : "",
				       shown);
	}
	return g_string_free(g_string_append(path, context == PROFILE_NONE ? "" : text_ellipsis()),
			     FALSE);
}

static struct table *change_table(const struct subjects *subjects, enum sort_key key,
				  enum interest interest, const struct report_options *options)
{
	struct table *table = table_new(subjects->contexts ? "contexts" : "functions",
					subjects->diff->pairing->joined, subjects->diff->metric,
					sizeof(struct change_row));
	struct selection selection = report_selection(options, key, CHANGES_SCREENFUL);
	if (subjects->contexts && !options->selected && !selection.top)
		selection.top = CONTEXTS_LIMIT;
	g_autoptr(GArray) ranks = rank_subjects(subjects, key, interest, selection.min);
	uint32_t count = selection.top ? MIN(selection.top, ranks->len) : ranks->len;
	table->left_out = ranks->len - count;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t subject = ARRAY_AT(struct rank, ranks, i)->subject;
		const struct changes *changes = &subjects->all[subject];
		struct change shown = figure_of(changes, key);
		struct change_row row = {{.function = subject},
					 *changes,
					 change_is_real(changes->self),
					 change_is_real(changes->total),
					 shown,
					 change_size(shown),
					 change_size(shown) / fabs(shown.old)};
		row.shown.noise = shown.noise > 0 ? shown.noise : NAN;
		row.verdict = shown.old == 0 ? "new" : NULL;
		row.verdict = change_is_real(shown) ? row.verdict : "noise";
		if (subjects->contexts) {
			g_autofree char *path =
				options->format == REPORT_TEXT
					? short_path(subjects->contexts, subject,
						     options->style.full_names)
					: contexts_path(subjects->contexts, subject, ";");
			row.row.label = g_string_chunk_insert(table->strings, path);
			row.row.function = contexts_at(subjects->contexts, subject)->function;
		}
		g_array_append_val(table->rows, row);
	}
	return table;
}

#define FIELD(name) .offset = offsetof(struct change_row, name)

static struct table *data_table(const struct subjects *subjects,
				const struct report_options *options)
{
	static const struct column path[] = {{COLUMN_TEXT, "path", FIELD(row.label)}};
	static const struct column columns[] = {
		{COLUMN_FUNCTION, "name", FIELD(row.function)},
		{COLUMN_COUNT, "old_calls", FIELD(changes.calls.old)},
		{COLUMN_COUNT, "new_calls", FIELD(changes.calls.new)},
		{COLUMN_AMOUNT, "old_self", FIELD(changes.self.old)},
		{COLUMN_AMOUNT, "new_self", FIELD(changes.self.new)},
		{COLUMN_AMOUNT, "self_noise", FIELD(changes.self.noise)},
		{COLUMN_FLAG, "self_changed", FIELD(self_is_real)},
		{COLUMN_AMOUNT, "old_total", FIELD(changes.total.old)},
		{COLUMN_AMOUNT, "new_total", FIELD(changes.total.new)},
		{COLUMN_AMOUNT, "total_noise", FIELD(changes.total.noise)},
		{COLUMN_FLAG, "total_changed", FIELD(total_is_real)},
	};
	struct table *table =
		change_table(subjects, subjects->sort,
			     subjects->contexts ? REAL_CHANGE_OR_CALLS : EVERYTHING, options);
	if (subjects->contexts)
		TABLE_ADD_COLUMNS(table, path);
	TABLE_ADD_COLUMNS(table, columns);
	return table;
}

static struct table *text_table(const struct subjects *subjects, enum sort_key key, bool with_noise,
				const struct report_options *options)
{
	enum column_type type = key == SORT_CALLS ? COLUMN_COUNT : COLUMN_AMOUNT;
	const struct column columns[] = {
		{type, NULL, "change", FIELD(size), .change = true},
		{COLUMN_SHARE, NULL, "%", FIELD(growth), .change = true},
		{COLUMN_TEXT, NULL, " ", FIELD(verdict)},
		{type, NULL, "old", FIELD(shown.old), .spare = 2},
		{type, NULL, "new", FIELD(shown.new), .spare = 1},
		{type, NULL, "noise", FIELD(shown.noise), .spare = 3},
	};
	static const struct column function[] = {{COLUMN_FUNCTION, NULL, "function"},
						 {COLUMN_DEFINITION, NULL, "source", .spare = 4}};
	static const struct column path[] = {{COLUMN_TEXT, NULL, "context", FIELD(row.label)}};
	struct table *table =
		change_table(subjects, key, with_noise ? ANY_CHANGE : REAL_CHANGE, options);
	TABLE_ADD_COLUMNS(table, columns);
	if (subjects->contexts)
		TABLE_ADD_COLUMNS(table, path);
	else
		TABLE_ADD_COLUMNS(table, function);
	table->is_listing = subjects->contexts;
	const char *metric = profile_metric(table->profile, table->metric)->name;
	table->title =
		key == SORT_CALLS
			? g_strdup("Calls")
			: g_strdup_printf("%s %s", key == SORT_TOTAL ? "Total" : "Self", metric);
	table->if_empty = key != SORT_CALLS && subjects->diff->whole.self.noise > 0 && !with_noise
				  ? "No change beyond the noise."
				  : "No change.";
	return table;
}

void changes_describe(GString *out, struct change change, const char *unit)
{
	units_amount(out, change.old, unit);
	if (change.old == change.new) {
		g_string_append(out, ", unchanged");
		return;
	}
	units_amount(g_string_append(out, " to "), change.new, unit);
	if (change.old != 0) {
		g_string_append(out, change.new > change.old ? " (+" : " (-");
		units_share(out, fabs(change_size(change) / change.old));
		g_string_append_c(out, ')');
	}
	if (isnan(change.noise))
		g_string_append(out, ", noise unknown");
	else if (!change_is_real(change))
		g_string_append(out, ", within the noise");
}

static void print_heading(const struct diff *diff, const struct changes_options *changes,
			  const struct text_style *style, FILE *out)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (enum side side = OLD; side < SIDES; side++) {
		uint32_t runs = diff->pairing->sides[side]->runs;
		g_string_append_printf(text, "%s: %s", side == OLD ? "old" : "new",
				       changes->names[side]);
		g_string_append_printf(text, runs > 1 ? " (mean of %u runs)\n" : "\n", runs);
	}
	report_print_phrases(text->str, COLOUR_BOLD, style, out);
	const struct metric *metric = profile_metric(diff->pairing->joined, diff->metric);
	if (!diff->of_calls) {
		g_string_printf(text, "%s (%s): ", metric->name, units_kind(metric->kind));
		changes_describe(text, diff->whole.self, metric->unit);
		report_print_phrases(text->str, NULL, style, out);
	}
	if (!isnan(diff->whole.calls.old)) {
		changes_describe(g_string_assign(text, "calls (counted): "), diff->whole.calls,
				 UNIT_COUNT);
		report_print_phrases(text->str, NULL, style, out);
	}
}

static void print_json(const struct diff *diff, const GPtrArray *tables, FILE *out)
{
	const struct {
		const char *key;
		double value;
	} numbers[] = {{"old_calls", diff->whole.calls.old},
		       {"new_calls", diff->whole.calls.new},
		       {"old_total", diff->whole.self.old},
		       {"new_total", diff->whole.self.new},
		       {"total_noise", diff->whole.self.noise}};
	g_autoptr(GString) fields = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		g_string_append_printf(fields, "\"%s\":", numbers[i].key);
		g_string_append_printf(fields, isnan(numbers[i].value) ? "null," : "%.17g,",
				       numbers[i].value);
	}
	g_string_append_printf(fields, "\"total_changed\":%s",
			       change_is_real(diff->whole.self) ? "true" : "false");
	report_print_json(tables, fields->str, out);
}

void changes_print(const struct diff *diff, const struct changes_options *changes,
		   const struct report_options *options, FILE *out)
{
	g_autoptr(Contexts) contexts = NULL;
	g_autofree struct changes *of_contexts =
		changes->by_context ? diff_contexts(diff, &contexts) : NULL;
	struct subjects subjects = {diff, contexts ? of_contexts : diff->functions,
				    contexts ? contexts->all->len
					     : diff->pairing->joined->functions->len,
				    contexts, options->selection.sort ?: SORT_SELF};
	g_autoptr(GPtrArray) tables = report_new();
	if (options->format == REPORT_TEXT) {
		if (!diff->of_calls && subjects.sort != SORT_CALLS)
			g_ptr_array_add(tables, text_table(&subjects, subjects.sort,
							   changes->with_noise, options));
		if (!isnan(diff->whole.calls.old) || !tables->len)
			g_ptr_array_add(tables, text_table(&subjects, SORT_CALLS, false, options));
		print_heading(diff, changes, &options->style, out);
		report_print_tables(tables, &options->style, out);
		return;
	}
	g_ptr_array_add(tables, data_table(&subjects, options));
	if (options->format == REPORT_JSON)
		print_json(diff, tables, out);
	else
		table_print_csv(tables->pdata[0], out);
}
