// The lines that join a tree's rows in text.
#pragma once

#include "report/table.h"

// Guides for `table`, which it borrows, that take at most `room` columns. Where plain indentation
// would take more, an only child stays in its parent's column; where that still would, the outer
// levels give way to their number.
struct guides *guides_new(const struct table *table, int room);
void guides_free(struct guides *guides);

typedef struct guides Guides;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Guides, guides_free)

// Whether only children stay in their parents' column.
bool guides_are_compact(const struct guides *guides);

int guides_width(const struct guides *guides, uint32_t row);

// Rows must be drawn in order.
void guides_draw(struct guides *guides, uint32_t row, GString *out);
