// Suggests an order for the linker that keeps functions near those that they call most.
//
// Each function starts as a chain. Links are taken from the most used down, and each joins the
// callee's chain to the end of the caller's. Chains are listed from the most used down.
#include "format/lines.h"
#include "format/source.h"
#include "gprof/listing.h"

struct chained {
	uint32_t leader; // Towards the first of its chain.
	uint32_t next, last;
};

static uint32_t first_of(struct chained *chains, uint32_t i)
{
	while (chains[i].leader != i)
		i = chains[i].leader = chains[chains[i].leader].leader;
	return i;
}

static int compare_counts(const void *left, const void *right, void *context)
{
	return COMPARE(flow_link(context, *(const uint32_t *)right)->count,
		       flow_link(context, *(const uint32_t *)left)->count);
}

static void take_chain(const struct ledger *ledger, struct chained *chains, uint32_t member,
		       GArray *order)
{
	uint32_t first = first_of(chains, ledger_entry(ledger, member)->head);
	for (uint32_t i = first; i != PROFILE_NONE && chains[first].last != PROFILE_NONE;
	     i = chains[i].next)
		if (!ledger_entry(ledger, i)->is_placeholder)
			g_array_append_val(order, i);
	chains[first].last = PROFILE_NONE;
}

// Every function: those with calls, then those with only samples, then the unused ones.
static GArray *order_functions(const struct flow *flow)
{
	const struct ledger *ledger = flow->ledger;
	uint32_t count = ledger->entries->len, used = 0;
	g_autofree struct chained *chains = g_new0(struct chained, count + 1);
	for (uint32_t i = 0; i < count; i++)
		chains[i] = (struct chained){i, PROFILE_NONE, i};
	g_autofree uint32_t *links = listing_sorted(ledger->links->len, compare_counts, flow);
	for (; used < ledger->links->len && flow_link(flow, links[used])->count; used++) {
		const struct link *link = flow_link(flow, links[used]);
		uint32_t caller = first_of(chains, ledger_entry(ledger, link->caller)->head);
		uint32_t callee = first_of(chains, link->callee);
		if (caller == callee)
			continue;
		chains[chains[caller].last].next = callee;
		chains[caller].last = chains[callee].last;
		chains[callee].leader = caller;
	}
	GArray *order = ARRAY_NEW(uint32_t);
	for (uint32_t i = 0; i < used; i++)
		take_chain(ledger, chains, flow_link(flow, links[i])->callee, order);
	for (uint32_t i = 0; i < count; i++)
		if (ledger_entry(ledger, i)->samples > 0)
			take_chain(ledger, chains, i, order);
	for (uint32_t i = 0; i < count; i++)
		take_chain(ledger, chains, i, order);
	return order;
}

static void print_line(const struct listing *listing, const char *text)
{
	listing_print_text(listing, text);
	putc('\n', listing->out);
}

void listing_function_order(struct listing *listing)
{
	g_autoptr(GArray) order = order_functions(listing->flow);
	ARRAY_EACH(uint32_t, index, order)
		print_line(listing, ledger_entry(listing->ledger, *index)->symbol);
}

// Fills `files` with the map's, in order and with repeats, and `owners` with that of each symbol.
static bool parse_map(const struct input *input, GStringChunk *strings, GPtrArray *files,
		      GHashTable *owners, GError **error)
{
	g_autoptr(GString) scratch = g_string_new(NULL);
	struct lines lines = lines_start(input);
	for (struct span line; lines_next_filled(&lines, &line);) {
		struct span rest = line, symbol = span_take_last_word(&rest);
		const char *colon = memrchr(rest.start, ':', span_size(rest));
		if (!colon)
			return lines_fail(&lines, line,
					  "expected FILE:ADDRESS CLASS NAME, as from nm -A", error);
		char *file = g_string_chunk_insert_const(
			strings, span_string((struct span){line.start, colon}, scratch));
		g_ptr_array_add(files, file);
		if (!span_ends(rest, " U") && !span_ends(rest, " w"))
			g_hash_table_insert(
				owners,
				g_string_chunk_insert(strings, span_string(symbol, scratch)), file);
	}
	return true;
}

bool listing_file_order(struct listing *listing, const char *map_path, GError **error)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
	g_autoptr(GPtrArray) files = g_ptr_array_new();
	g_autoptr(GHashTable) owners = g_hash_table_new(g_str_hash, g_str_equal);
	struct input input;
	g_autofree uint8_t *data = program_read_file(map_path, &input, error);
	if (!data || !parse_map(&input, strings, files, owners, error)) {
		g_prefix_error(error, "%s: ", source_name(map_path));
		return false;
	}
	g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) order = order_functions(listing->flow);
	ARRAY_EACH(uint32_t, index, order) {
		char *file =
			g_hash_table_lookup(owners, ledger_entry(listing->ledger, *index)->symbol);
		if (file && g_hash_table_add(printed, file))
			print_line(listing, file);
	}
	for (uint32_t i = 0; i < files->len; i++)
		if (g_hash_table_add(printed, files->pdata[i]))
			print_line(listing, files->pdata[i]);
	return true;
}
