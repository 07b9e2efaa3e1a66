#include "gprof/ledger.h"

struct ledger *ledger_new(void)
{
	struct ledger *ledger = g_new(struct ledger, 1);
	*ledger = (struct ledger){
		.entries = ARRAY_NEW(struct entry),
		.links = ARRAY_NEW(struct link),
		.blocks = ARRAY_NEW(struct block),
		.rate = GMON_DEFAULT_RATE,
		.unit = "seconds",
		.unit_letter = 's',
		.link_index = {offsetof(struct link, count)},
	};
	return ledger;
}

void ledger_free(struct ledger *ledger)
{
	if (!ledger)
		return;
	g_array_unref(ledger->entries);
	g_array_unref(ledger->links);
	g_array_unref(ledger->blocks);
	intern_reset(&ledger->link_index);
	g_free(ledger);
}

uint32_t ledger_add_entry(struct ledger *ledger, struct entry entry)
{
	if (entry.head == PROFILE_NONE)
		entry.head = ledger->entries->len;
	g_array_append_val(ledger->entries, entry);
	return ledger->entries->len - 1;
}

struct link *ledger_link(struct ledger *ledger, uint32_t caller, uint32_t callee)
{
	uint32_t i = intern_add(&ledger->link_index, ledger->links, &(struct link){caller, callee});
	return ARRAY_AT(struct link, ledger->links, i);
}

struct ledger *ledger_by_function(const struct ledger *ledger)
{
	struct ledger *coarse = ledger_new();
	g_array_append_vals(coarse->entries, ledger->entries->data, ledger->entries->len);
	ARRAY_EACH(struct entry, entry, coarse->entries)
		entry->samples = 0;
	ARRAY_EACH(struct entry, entry, ledger->entries)
		ledger_entry(coarse, entry->head)->samples += entry->samples;
	ARRAY_EACH(struct link, link, ledger->links)
		ledger_link(coarse, ledger_entry(ledger, link->caller)->head, link->callee)
			->count += link->count;
	return coarse;
}

const struct entry *ledger_locate(const struct ledger *ledger, uint32_t i)
{
	struct entry *entry = ledger_entry(ledger, i);
	if (!entry->located && ledger->map) {
		const struct source_frame *frames;
		size_t count = source_map_lookup(ledger->map, entry->address, &frames);
		entry->file = frames[count - 1].file;
		entry->line = frames[count - 1].line;
	}
	entry->located = true;
	return entry;
}

bool entry_is_profiler(const struct entry *entry)
{
	static const char *const names[] = {
		"mcount",     "_mcount", "__mcount", "_gprof_mcount", "__mcount_internal",
		"__mcleanup", NULL};
	return strstr(entry->symbol, "mc") && g_strv_contains(names, entry->symbol);
}
