// The text of a table's cells, before any is aligned or shortened.
#pragma once

#include "report/table.h"

// Appends a cell of any column but the function's, as printable text. Returns the marks in it.
unsigned cell_format(const struct table *table, const struct column *column, const struct row *row,
		     GString *out);

// The terminal colour that a cell deserves, or NULL.
const char *cell_colour(const struct table *table, const struct column *column,
			const struct row *row);
