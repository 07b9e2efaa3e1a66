// The views of a profile, and how to print one.
#pragma once

#include "report/table.h"

enum report_format {
	REPORT_TEXT,
	REPORT_JSON,
	REPORT_CSV,
};

enum {
	SCREENFUL = 30
};

struct report_options {
	uint32_t metric;
	enum report_format format;
	struct text_style style;
	struct selection selection;
	bool selected; // The user gave a limit, so views apply none of their own.
	bool min_given;
	bool by_line; // Arcs are split by call site.
};

// A view is a list of tables. Text and JSON show them all, and CSV the last.
GPtrArray *report_new(void);

// Prints the heading, the tables and their legend.
void report_print(const GPtrArray *tables, const struct report_options *options, FILE *out);

// Only the table of the `count` functions with the most self cost, fitted to `out`. It takes
// count + 1 lines at most.
void report_top_functions(const struct profile *profile, uint32_t metric, uint32_t count,
			  FILE *out);

// The user's selection, with `sort` as its default. On a terminal it has a limit of `screenful`
// rows, unless the user gave one.
struct selection report_selection(const struct report_options *options, enum sort_key sort,
				  uint32_t screenful);

// The rows of the flat view, in no order, for the functions that are `chosen`, or all for NULL.
struct table *report_function_table(const struct profile *profile, uint32_t metric,
				    const bool *chosen);

// Each of these adds to `tables`, which then borrow `profile`.

void report_functions(GPtrArray *tables, const struct profile *profile,
		      const struct report_options *options);

// For the trees, the profile must have stacks.
void report_tree(GPtrArray *tables, const struct profile *profile,
		 const struct report_options *options);
bool report_inverted(GPtrArray *tables, const struct profile *profile,
		     const struct report_options *options, GError **error);

enum report_group {
	GROUP_MODULE,
	GROUP_FILE,
	GROUP_THREAD,
	GROUP_PROCESS,
};

void report_groups(GPtrArray *tables, const struct profile *profile, enum report_group group,
		   const struct report_options *options);

// The profile must have spreads.
void report_spread(GPtrArray *tables, const struct profile *profile,
		   const struct report_options *options);

// The markers, or the readings of variables, in order of time.
void report_events(GPtrArray *tables, const struct profile *profile, bool variables,
		   const struct report_options *options);

void report_lines(GPtrArray *tables, const struct profile *profile,
		  const struct report_options *options);

struct source_search {
	char **path_maps;    // Each is "OLD=NEW". Or NULL.
	GPtrArray *warnings; // Gains a sentence, to be freed, for each source that is missing or
			     // newer.
};

// The source text of the `chosen` functions, with each line's figures.
void report_annotate(GPtrArray *tables, const struct profile *profile, const bool *chosen,
		     const struct source_search *search, const struct report_options *options);

// The callers and callees of the functions that are `chosen`, or of all for NULL.
void report_graph(GPtrArray *tables, const struct profile *profile, const bool *chosen,
		  const struct report_options *options);

// The parts of report_print, for reports with a heading of their own.

// Phrases end in newlines. They are printed side by side, as far as the width allows.
void report_print_phrases(const char *phrases, const char *colour, const struct text_style *style,
			  FILE *out);

void report_print_tables(const GPtrArray *tables, const struct text_style *style, FILE *out);

// Prints an object of the unit, then `fields`, then the tables.
void report_print_json(const GPtrArray *tables, const char *fields, FILE *out);
