// Different callers have frames of one size at one place, and an uncounted function stands between
// them and the callee. Only the return addresses further up tell the contexts apart.
// calls: main;left;visit 3000
// calls: main;right;visit 3000
// calls: main;visit 3000
// calls: main;left;tally 1000
// calls: main;right;tally 1000
// context: main;left;*lfind*;visit 3000
#include <search.h>

#include "hazard.h"

static size_t count = 3;

KEEP void tally(void)
{
	NO_TAIL;
}

KEEP int visit(const void *key, const void *item)
{
	return item != NULL;
}
KEEP void left(void)
{
	tally();
	lfind("", "abc", &count, 1, visit);
	NO_TAIL;
}
KEEP void right(void)
{
	lfind("", "xyz", &count, 1, visit);
	tally();
	NO_TAIL;
}

int main(void)
{
	void *(*volatile search)(const void *, const void *, size_t *, size_t, __compar_fn_t) =
		lfind;
	REPEAT(1000) {
		left();
		right();
		search("", "abc", &count, 1, visit);
	}
	return 0;
}
