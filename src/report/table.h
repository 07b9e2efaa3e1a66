// What a view produces: rows of figures, and columns that say how to show them. Text, JSON and CSV
// are three ways to print the same tables.
#pragma once

#include "profile/tally.h"

#include <stdio.h>

enum row_role {
	ROW_PLAIN,
	ROW_SUBJECT, // The function that a block of the call graph is about.
	ROW_CALLER,
	ROW_CALLEE,
};

// The start of every row. A view that needs more embeds it first in a struct of its own.
struct row {
	struct figures figures;
	const char *label; // What it is about, if that is not a function. Borrowed.
	uint32_t function; // Or PROFILE_NONE.
	uint32_t depth;	   // In a tree.
	uint32_t id,
		parent;	   // In a tree: positions among the rows. A root's parent is PROFILE_NONE.
	uint8_t role;	   // enum row_role.
	bool starts_block; // Text leaves a blank line before it.
	bool no_self;	   // A self cost would mean nothing here.
	bool inlined;	   // Set by table_add_caveats.
};

struct position {
	const char *file; // NULL or "" if unknown.
	uint32_t line;	  // 0 if unknown.
};

enum column_type {
	// These read the struct row.
	COLUMN_SELF,
	COLUMN_SELF_SHARE,
	COLUMN_TOTAL,
	COLUMN_TOTAL_SHARE,
	COLUMN_CALLS,
	COLUMN_CALLS_MADE, // For text only, where none is left blank.
	COLUMN_SELF_PER_CALL,
	COLUMN_TOTAL_PER_CALL,
	// These read the field at `offset`.
	COLUMN_AMOUNT,	   // A double in the metric's unit. NAN is unknown.
	COLUMN_COUNT,	   // A double that counts calls.
	COLUMN_SHARE,	   // A double, where 1 is 100%.
	COLUMN_NUMBER,	   // A uint32_t. PROFILE_NONE is unknown.
	COLUMN_MOMENT,	   // An int64_t of nanoseconds since the start.
	COLUMN_FLAG,	   // A bool.
	COLUMN_TEXT,	   // A string, or NULL.
	COLUMN_POSITION,   // A struct position. As data: KEY_file and KEY_line.
	COLUMN_DEFINITION, // Where a function is defined, or else its module. For text only.
	// A function, or in text the row's label. As data: KEY, KEY_symbol, KEY_module, KEY_file
	// and KEY_line, where the key "name" is no prefix.
	COLUMN_FUNCTION,
};

struct column {
	enum column_type type;
	const char *key;   // In JSON and CSV. NULL leaves it out of them.
	const char *title; // In text. NULL leaves it out, as does having nothing to show.
	size_t offset;
	int spare;   // Where text is cramped, columns go in falling order of this. 0 stays.
	bool change; // Text shows its sign.
};

enum sort_key {
	SORT_DEFAULT,
	SORT_SELF,
	SORT_TOTAL,
	SORT_CALLS,
	SORT_PER_CALL,
	SORT_NAME,
};

// Which rows to show, and in what order.
struct selection {
	enum sort_key sort;
	uint32_t top; // 0 for no limit.
	double min;   // A share of the whole, where 1 is 100%.
};

struct table {
	const char *key; // Of its array in JSON.
	const struct profile *profile;
	uint32_t metric;
	int64_t whole; // What shares are of.
	GArray *columns, *rows;
	bool measures_calls; // The metric is calls.
	bool is_tree;	     // Rows are in depth-first order.
	bool is_inverted;    // A tree whose children are callers.
	bool is_listing; // Its last column is source text, which loses its end if it is too long.
	char *title;	 // For text, or NULL.
	const char *if_empty;  // What text says in place of no rows, or NULL.
	uint32_t left_out;     // Rows that the selection removed.
	GStringChunk *strings; // For text that rows borrow and nothing else owns.
};

// Borrows `profile`. `row_size` is that of the view's struct.
struct table *table_new(const char *key, const struct profile *profile, uint32_t metric,
			size_t row_size);
void table_free(struct table *table);

typedef struct table Table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

#define TABLE_ADD_COLUMNS(table, array) \
	g_array_append_vals((table)->columns, array, G_N_ELEMENTS(array))

// Adds the columns that most views share: self, total and calls.
void table_add_figures(struct table *table);

// Adds "estimated" and "inlined" to the data, each if some row is.
void table_add_caveats(struct table *table);

static inline struct row *table_row(const struct table *table, uint32_t i)
{
	return (struct row *)(table->rows->data +
			      (size_t)i * g_array_get_element_size(table->rows));
}

// Whether a row's total is the calls of its whole subtree.
static inline bool table_sums_calls(const struct table *table)
{
	return table->measures_calls && table->is_tree && !table->is_inverted;
}

// Keeps only the rows at `indices`, in that order.
void table_keep(struct table *table, const uint32_t *indices, uint32_t count);

// Sorts a list and cuts it short. `min` applies to the figure that it is sorted by.
void table_select(struct table *table, struct selection selection);

// The least figure of the kind `key` that is `share` of the whole.
double table_threshold(const struct table *table, enum sort_key key, double share);

// What a tree is pruned by: totals, or calls if it is sorted by them or has nothing else.
enum sort_key table_tree_measure(const struct table *table, enum sort_key sort);

// Prunes a tree whose rows have their `parent`, each a lower index, and puts it in order.
void table_select_tree(struct table *table, struct selection selection);

// The parameters of SGR sequences.
#define COLOUR_BOLD "1"
#define COLOUR_DIM "2"
#define COLOUR_RED "31"
#define COLOUR_GREEN "32"
#define COLOUR_YELLOW "33"

struct text_style {
	int width; // Of the terminal; 0 for no limit.
	bool colour;
	bool full_names;
};

// The style that suits `out`: a terminal's width, and colour on one unless NO_COLOR is set.
struct text_style text_style_of(FILE *out);

// Marks that text can hold, which a legend then explains.
enum table_mark {
	MARK_UNKNOWN = 1,
	MARK_AT_LEAST = 2,
	MARK_ESTIMATED = 4,
	MARK_RECURSIVE = 8,
	MARK_COMPACT = 16,
};

// Prints printable text in a colour, if the style has any.
void text_append_coloured(GString *out, const struct text_style *style, const char *colour,
			  const char *text);

// Returns the marks that it used.
unsigned table_print_text(const struct table *table, const struct text_style *style, FILE *out);

// Prints `"KEY": [...]`.
void table_print_json(const struct table *table, FILE *out);
void table_print_csv(const struct table *table, FILE *out);

// Appends a JSON string. Bytes that are not UTF-8 become \xNN, as in text.
void json_append_string(GString *out, const char *text);
