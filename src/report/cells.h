// The text of a table's cells, before any is aligned or shortened.
#pragma once

#include "report/table.h"

#define COLOUR_BOLD "1"
#define COLOUR_DIM "2"
#define COLOUR_RED "31"
#define COLOUR_GREEN "32"
#define COLOUR_YELLOW "33"

// Appends a cell of any column but the function's, as printable text. Returns the marks in it.
unsigned cell_format(const struct table *table, const struct column *column, const struct row *row,
		     GString *out);

// The terminal colour that a cell deserves, as the parameters of an SGR sequence, or NULL.
const char *cell_colour(const struct table *table, const struct column *column,
			const struct row *row);
