#include "gprof/symspec.h"

#include "util/text.h"

#include <stdlib.h>

// NULL and 0 match anything.
struct code_pattern {
	const char *file, *symbol;
	unsigned long line;
};

// Cuts `text` up.
static struct code_pattern parse_pattern(char *text)
{
	struct code_pattern pattern = {0};
	char *colon = strrchr(text, ':');
	if (!colon && strchr(text, '.'))
		return (struct code_pattern){.file = text};
	if (colon) {
		*colon = '\0';
		pattern.file = *text ? text : NULL;
		text = colon + 1;
	}
	if (g_ascii_isdigit(*text))
		pattern.line = strtoul(text, NULL, 10);
	else if (*text)
		pattern.symbol = text;
	return pattern;
}

static bool matches(const struct ledger *ledger, uint32_t i, const struct code_pattern *pattern)
{
	if (pattern->symbol && !g_str_equal(pattern->symbol, ledger_entry(ledger, i)->symbol))
		return false;
	if (!pattern->file && !pattern->line)
		return true;
	const struct entry *entry = ledger_locate(ledger, i);
	return entry->file && (!pattern->line || pattern->line == entry->line) &&
	       (!pattern->file || g_str_equal(pattern->file, text_basename(entry->file)));
}

// Sets `bit` in the marks of the entries that match.
static bool mark(const struct ledger *ledger, const char *text, bool must_match, uint8_t *marks,
		 uint8_t bit, GError **error)
{
	g_autofree char *copy = g_strdup(text);
	struct code_pattern pattern = parse_pattern(copy);
	bool found = false;
	for (uint32_t i = 0; i < ledger->entries->len; i++) {
		if (matches(ledger, i, &pattern)) {
			marks[i] |= bit;
			found = true;
		}
	}
	if (found || !must_match)
		return true;
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	ARRAY_EACH(struct entry, entry, ledger->entries)
		if (entry == ledger_entry(ledger, entry->head))
			g_ptr_array_add(names, (char *)entry->symbol);
	g_autofree char *near = text_suggest(pattern.symbol ? pattern.symbol : text, names);
	return fail(error, ERROR_USAGE, "nothing matches the symspec '%s'%s", text, near);
}

static bool mark_links(const struct ledger *ledger, const struct symspec *symspec, uint8_t *marks,
		       GError **error)
{
	enum {
		CALLER = 1,
		CALLEE = 2
	};
	g_auto(GStrv) ends = g_strsplit(symspec->text, "/", 2);
	g_autofree uint8_t *roles = g_new0(uint8_t, ledger->entries->len);
	if (!mark(ledger, ends[0] ? ends[0] : "", !symspec->exclude, roles, CALLER, error) ||
	    !mark(ledger, ends[0] && ends[1] ? ends[1] : "", !symspec->exclude, roles, CALLEE,
		  error))
		return false;
	for (uint32_t i = 0; i < ledger->links->len; i++) {
		const struct link *link = ARRAY_AT(struct link, ledger->links, i);
		if (roles[link->caller] & CALLER && roles[link->callee] & CALLEE)
			marks[i] |= 1U << FOR_ARCS;
	}
	return true;
}

static void remove_unselected(struct ledger *ledger, const struct selection *selection)
{
	struct link *links = (void *)ledger->links->data;
	uint32_t kept = 0;
	for (uint32_t i = 0; i < ledger->links->len; i++)
		if (selection_takes(selection, FOR_ARCS, i, false))
			links[kept++] = links[i];
	g_array_set_size(ledger->links, kept);
	intern_reset(&ledger->link_index);
	for (uint32_t i = 0; i < ledger->entries->len; i++)
		if (!selection_takes(selection, FOR_FLAT, i, false))
			ledger_entry(ledger, i)->samples = 0;
}

struct selection *selection_apply(struct ledger *ledger, const GArray *symspecs, GError **error)
{
	// The bit for arcs is that of the link with this index.
	size_t count = MAX(ledger->entries->len, ledger->links->len);
	g_autoptr(Selection) selection = g_new0(struct selection, 1);
	selection->included = g_new0(uint8_t, count);
	selection->excluded = g_new0(uint8_t, count);
	for (uint32_t i = 0; i < ledger->entries->len; i++)
		if (entry_is_profiler(ledger_entry(ledger, i)))
			selection->excluded[i] = 1U << FOR_FLAT | 1U << FOR_GRAPH | 1U << FOR_TIME;

	ARRAY_EACH(struct symspec, symspec, symspecs) {
		uint8_t *marks = symspec->exclude ? selection->excluded : selection->included;
		uint8_t bit = 1U << symspec->purpose;
		selection->limited |= symspec->exclude ? 0 : bit;
		if (symspec->purpose == FOR_ARCS
			    ? !mark_links(ledger, symspec, marks, error)
			    : !mark(ledger, symspec->text, !symspec->exclude, marks, bit, error))
			return NULL;
	}
	remove_unselected(ledger, selection);
	return g_steal_pointer(&selection);
}

void selection_free(struct selection *selection)
{
	if (!selection)
		return;
	g_free(selection->included);
	g_free(selection->excluded);
	g_free(selection);
}
