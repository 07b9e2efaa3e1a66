// Source lines: as a list, and beside the text of a function.
#include "report/report.h"

#include "format/lines.h"
#include "util/text.h"

#include <sys/stat.h>

struct line_row {
	struct row row;
	struct position position;
	uint32_t number; // PROFILE_NONE where the line is unknown.
	const char *text;
};

static struct table *line_table(const struct profile *profile, uint32_t metric)
{
	static const struct column columns[] = {
		{COLUMN_TEXT, "function", .offset = offsetof(struct row, label)},
		{COLUMN_POSITION, "", .offset = offsetof(struct line_row, position)},
		{COLUMN_CALLS, "calls"},
		{COLUMN_SELF_SHARE, NULL, "self%"},
		{COLUMN_SELF, "self", "self", .spare = 1},
		{COLUMN_TOTAL_SHARE, NULL, "total%", .spare = 2},
		{COLUMN_TOTAL, "total", "total"},
		{COLUMN_CALLS_MADE, NULL, "calls made"},
	};
	struct table *table = table_new("lines", profile, metric, sizeof(struct line_row));
	TABLE_ADD_COLUMNS(table, columns);
	return table;
}

static struct table *measured_lines(const struct profile *profile, uint32_t metric,
				    const bool *chosen)
{
	struct table *table = line_table(profile, metric);
	g_autoptr(GArray) lines = tally_lines(profile, metric);
	ARRAY_EACH(struct place_figures, line, lines) {
		struct line_row row = {{line->figures,
					profile_function(profile, line->function)->name,
					line->function},
				       {line->file, line->line},
				       line->line ?: PROFILE_NONE};
		row.row.figures.recursive = false;
		if (!chosen || chosen[line->function])
			g_array_append_val(table->rows, row);
	}
	table_add_caveats(table);
	return table;
}

void report_lines(GPtrArray *tables, const struct profile *profile,
		  const struct report_options *options)
{
	static const struct column columns[] = {
		{COLUMN_POSITION, NULL, "line", offsetof(struct line_row, position)},
		{COLUMN_FUNCTION, NULL, "function"},
	};
	struct table *table = measured_lines(profile, options->metric, NULL);
	TABLE_ADD_COLUMNS(table, columns);
	table_select(table, report_selection(options, SORT_SELF, SCREENFUL));
	g_ptr_array_add(tables, table);
}

enum {
	CONTEXT = 3,	  // Lines shown around one that has figures.
	LONGEST_GAP = 20, // Longer runs of lines without figures are left out of text.
	TAB_WIDTH = 8,
};

struct annotator {
	const struct report_options *options;
	const struct source_search *search;
	GHashTable
		*sources; // By recorded path: a GPtrArray of its lines, empty if it was not found.
};

static char *map_path(const char *path, char **maps)
{
	for (; maps && *maps; maps++) {
		const char *to = strchr(*maps, '=') + 1;
		size_t length = to - 1 - *maps;
		if (strncmp(path, *maps, length) == 0 &&
		    (!length || path[length - 1] == '/' || path[length] == '/' || !path[length]))
			return g_build_filename(to, path + length, NULL);
	}
	return g_strdup(path);
}

static void read_source(const struct source_search *search, const struct profile *profile,
			const char *recorded, GPtrArray *lines)
{
	g_autofree char *path = map_path(recorded, search->path_maps), *text = NULL;
	g_autoptr(GError) error = NULL;
	struct stat status;
	size_t size;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
		g_ptr_array_add(
			search->warnings,
			g_strdup_printf("There is no file %s. If it moved, use --path-map OLD=NEW.",
					path));
		return;
	}
	if (!g_file_get_contents(path, &text, &size, &error)) {
		g_ptr_array_add(search->warnings, g_strdup(error->message));
		return;
	}
	if (profile->start_time && status.st_mtime > profile->start_time / 1000000000)
		g_ptr_array_add(
			search->warnings,
			g_strdup_printf("%s is newer than the profile, so its lines may not match.",
					path));
	struct lines reader = lines_start(&(struct input){(const uint8_t *)text, size});
	for (struct span line; lines_next(&reader, &line);)
		g_ptr_array_add(lines, g_strndup(line.start, span_size(line)));
}

static const GPtrArray *source_of(struct annotator *annotator, const struct profile *profile,
				  const char *path)
{
	GPtrArray *lines = g_hash_table_lookup(annotator->sources, path);
	if (!lines) {
		lines = g_ptr_array_new_with_free_func(g_free);
		g_hash_table_insert(annotator->sources, (gpointer)path, lines);
		if (*path)
			read_source(annotator->search, profile, path, lines);
	}
	return lines;
}

static const char *keep_text(struct table *table, const char *text, bool expand_tabs)
{
	g_autoptr(GString) kept = g_string_new(NULL);
	for (; *text; text++) {
		if (*text == '\t' && expand_tabs)
			g_string_append_printf(kept, "%*s",
					       (int)(TAB_WIDTH - kept->len % TAB_WIDTH), "");
		else
			g_string_append_c(kept, *text);
	}
	return g_string_chunk_insert(table->strings, kept->str);
}

// Adds `row` with its text, if the source has that line.
static void add_line(const struct annotator *annotator, struct table *table,
		     const GPtrArray *source, struct line_row row)
{
	uint32_t line = row.position.line;
	bool for_text = annotator->options->format == REPORT_TEXT;
	if (line && line <= source->len)
		row.text = keep_text(table, source->pdata[line - 1], for_text);
	else if (!line && for_text)
		row.text = "[line unknown]";
	g_array_append_val(table->rows, row);
}

// Adds the source's lines in [from, to) as rows like `like` that have no figures.
static void add_plain(const struct annotator *annotator, struct table *table,
		      const GPtrArray *source, struct line_row like, uint64_t from, uint64_t to)
{
	const struct report_options *options = annotator->options;
	bool whole = options->selected ? !options->selection.top && options->selection.min == 0
				       : options->format != REPORT_TEXT;
	to = MIN(to, (uint64_t)source->len + 1);
	like.row.figures = (struct figures){.counted = like.row.figures.counted};
	for (uint64_t line = from; line < to; line++) {
		like.row.starts_block = !whole && line == from + CONTEXT && to - from > LONGEST_GAP;
		line = like.row.starts_block ? to - CONTEXT : line;
		like.number = like.position.line = line;
		add_line(annotator, table, source, like);
	}
}

// Lists the `count` measured lines at `first`, which are of one function and file, in order.
static void add_listing(struct annotator *annotator, struct table *table,
			const struct line_row *first, uint32_t count)
{
	const GPtrArray *source = source_of(annotator, table->profile, first->position.file);
	const struct function *function = profile_function(table->profile, first->row.function);
	uint64_t next = function->file == first->position.file ? function->line : 0;
	for (const struct line_row *row = first; row < first + count; row++) {
		uint32_t line = row->position.line;
		if (line)
			add_plain(annotator, table, source, *row,
				  next ?: MAX(line, CONTEXT + 1) - CONTEXT, line);
		add_line(annotator, table, source, *row);
		next = line ? (uint64_t)line + 1 : next;
	}
	// The function most likely ends at the first brace in the margin.
	uint64_t end = next;
	while (end && end <= source->len && end < next + CONTEXT &&
	       !(end > 1 && *(char *)source->pdata[end - 2] == '}'))
		end++;
	add_plain(annotator, table, source, *first, next, end);
}

static int compare_places(const void *left, const void *right)
{
	const struct line_row *a = left, *b = right;
	return COMPARE(a->row.function, b->row.function) ?: strcmp(a->position.file, b->position.file) ?: COMPARE(a->position.line, b->position.line);
}

static struct table *add_listing_table(GPtrArray *tables, const struct table *measured)
{
	static const struct column columns[] = {
		{COLUMN_NUMBER, NULL, "line", offsetof(struct line_row, number)},
		{COLUMN_TEXT, "text", "source", offsetof(struct line_row, text)},
	};
	struct table *table = table_new(measured->key, measured->profile, measured->metric,
					sizeof(struct line_row));
	g_array_append_vals(table->columns, measured->columns->data, measured->columns->len);
	TABLE_ADD_COLUMNS(table, columns);
	table->is_listing = true;
	g_ptr_array_add(tables, table);
	return table;
}

void report_annotate(GPtrArray *tables, const struct profile *profile, const bool *chosen,
		     const struct source_search *search, const struct report_options *options)
{
	g_autoptr(Table) measured = measured_lines(profile, options->metric, chosen);
	table_select(measured, report_selection(options, SORT_TOTAL, 0));
	g_array_sort(measured->rows, compare_places);
	g_autoptr(GHashTable) sources =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	struct annotator annotator = {options, search, sources};
	// Text has a table for each function and file.
	struct table *table = add_listing_table(tables, measured);
	const struct line_row *rows = (const void *)measured->rows->data;
	for (uint32_t start = 0, end = 0; start < measured->rows->len; start = end) {
		const struct line_row *first = &rows[start];
		while (end < measured->rows->len && rows[end].row.function == first->row.function &&
		       rows[end].position.file == first->position.file)
			end++;
		if (start && options->format == REPORT_TEXT)
			table = add_listing_table(tables, measured);
		if (!table->title)
			table->title =
				g_strconcat(first->row.label, "\n", first->position.file, NULL);
		add_listing(&annotator, table, first, end - start);
	}
	table->left_out = measured->left_out;
	if (!measured->left_out)
		table->if_empty = "It has no cost of its own and makes no counted call. --callers "
				  "shows the calls to it.";
}
