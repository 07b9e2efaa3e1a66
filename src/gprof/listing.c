#include "gprof/listing.h"

#include "symbols/demangle.h"
#include "util/text.h"

#include <inttypes.h>

uint32_t *listing_sorted(uint32_t count, GCompareDataFunc compare, const void *context)
{
	GArray *order = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), count + 1);
	for (uint32_t i = 0; i < count; i++)
		g_array_append_val(order, i);
	g_array_sort_with_data(order, compare, (void *)context);
	return (void *)g_array_free(order, FALSE);
}

static int compare_ranks(const void *left, const void *right, void *context)
{
	const struct flow *flow = context;
	uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
	uint32_t entries = flow->ledger->entries->len;
	const struct tier *a = &flow->tiers[i], *b = &flow->tiers[j];
	int order = COMPARE(b->shown_self + b->shown_children, a->shown_self + a->shown_children);
	if (order || i >= entries || j >= entries)
		return order ?: COMPARE(j >= entries, i >= entries);
	const struct entry *x = ledger_entry(flow->ledger, i), *y = ledger_entry(flow->ledger, j);
	return COMPARE(x->symbol[0] == '_', y->symbol[0] == '_') ?: COMPARE(b->calls, a->calls) ?: entry_compare(x, y);
}

struct listing listing_new(FILE *out, const struct listing_options *options,
			   const struct flow *flow, const struct selection *selection)
{
	struct listing listing = {out,
				  options,
				  flow->ledger,
				  selection,
				  flow,
				  .by_rank = listing_sorted(flow->count, compare_ranks, flow),
				  .ranks = g_new(uint32_t, flow->count),
				  .names = g_new0(char *, flow->ledger->entries->len),
				  .references = g_new0(char *, flow->ledger->entries->len)};
	for (uint32_t i = 0; i < flow->count; i++)
		listing.ranks[listing.by_rank[i]] = i + 1;
	return listing;
}

void listing_clear(struct listing *listing)
{
	for (uint32_t i = 0; i < listing->ledger->entries->len; i++) {
		g_free(listing->names[i]);
		g_free(listing->references[i]);
	}
	g_free(listing->references);
	g_free(listing->names);
	g_free(listing->ranks);
	g_free(listing->by_rank);
}

void listing_new_page(struct listing *listing)
{
	if (listing->started)
		fputs("\f\n", listing->out);
	listing->started = true;
}

const char *listing_file_name(const struct listing *listing, const char *path)
{
	return listing->options->full_paths ? path : text_basename(path);
}

const char *listing_name(struct listing *listing, uint32_t index)
{
	if (listing->names[index])
		return listing->names[index];
	const struct listing_options *options = listing->options;
	const struct entry *entry = ledger_entry(listing->ledger, index);
	g_autofree char *demangled =
		options->raw_names || options->traditional ? NULL : demangle(entry->symbol);
	g_autoptr(GString) name = g_string_new(demangled ? demangled : entry->symbol);
	bool by_line = listing->ledger->by_line;
	if ((by_line || options->inline_files) && ledger_locate(listing->ledger, index)->file) {
		g_string_append_printf(name, " (%s:%" PRIu32,
				       listing_file_name(listing, entry->file), entry->line);
		if (by_line)
			g_string_append_printf(name, " @ %" PRIx64, entry->address);
		g_string_append_c(name, ')');
	}
	return listing->names[index] = text_printable(name->str);
}

struct rank_text listing_rank(const struct listing *listing, uint32_t tier)
{
	struct rank_text rank;
	snprintf(rank.text, sizeof(rank.text),
		 listing->flow->tiers[tier].shown ? "[%" PRIu32 "]" : "(%" PRIu32 ")",
		 listing->ranks[tier]);
	return rank;
}

void listing_print_reference(struct listing *listing, uint32_t entry)
{
	if (!listing->references[entry]) {
		char cycle[32] = "";
		if (listing->flow->tiers[entry].cycle)
			snprintf(cycle, sizeof(cycle), " <cycle %" PRIu32 ">",
				 listing->flow->tiers[entry].cycle);
		bool ranked = listing->ledger->has_links;
		listing->references[entry] =
			g_strconcat(listing_name(listing, entry), cycle, ranked ? " " : "",
				    ranked ? listing_rank(listing, entry).text : "", "\n", NULL);
	}
	fputs_unlocked(listing->references[entry], listing->out);
}

size_t listing_print_text(const struct listing *listing, const char *text)
{
	g_autofree char *printable = text_printable(text);
	fputs(printable, listing->out);
	return strlen(printable);
}

void listing_print_granularity(const struct listing *listing, double total, const char *unit)
{
	fprintf(listing->out, "\ngranularity: each sample hit covers %" PRIu64 " byte(s)",
		listing->ledger->bin_size);
	if (total > 0)
		fprintf(listing->out, " for %.2f%% of %.2f %s\n\n", 100 / total,
			total / listing->ledger->rate, unit);
}
