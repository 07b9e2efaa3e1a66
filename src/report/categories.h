// Rules that sort functions into categories, such as copy, alloc and io.
#pragma once

#include "report/report.h"

struct category_rule {
	char *name;
	char **patterns;
	bool built_in; // It matches only whole names, and its category is not shown when empty.
};

// An empty list of struct category_rule. Earlier rules win.
GArray *categories_new(void);

// Adds the rules of a file. Each line is a name and its patterns, quoted as in a shell.
bool categories_read(GArray *rules, const char *path, GError **error);

void categories_add_built_in(GArray *rules);

// Gives each cost to the innermost frame that has a category. The profile must have stacks.
void report_categories(GPtrArray *tables, const struct profile *profile, const GArray *rules,
		       const struct report_options *options);
