// Typed access to GArray.
#pragma once

#include <glib.h>

#define ARRAY_NEW(type) g_array_new(FALSE, TRUE, sizeof(type))
#define ARRAY_AT(type, array, i) (&g_array_index(array, type, i))

// Runs the next statement with `item` pointing at each element. The array must not grow meanwhile.
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared.
#define ARRAY_EACH(type, item, array)                                          \
	for (__typeof__(type) *item = (void *)(array)->data,                   \
			      *item##_end = item ? item + (array)->len : NULL; \
	     item != item##_end; item++)
// NOLINTEND(bugprone-macro-parentheses)

// Three-way comparison, for sort functions.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
