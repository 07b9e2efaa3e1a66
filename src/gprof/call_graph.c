// The call graph, and its index by name.
#include "gprof/listing.h"
#include "util/text.h"

#include <inttypes.h>
#include <math.h>

static const char explanation[] =
	"\n"
	" Each entry is about the function on its numbered line. Its callers are above\n"
	" that line, and what it called is below. Entries are sorted by total time.\n"
	"\n"
	" On the numbered line:\n"
	"   % time    Its own and its children's part of all the time.\n"
	"   self      Time in its own code.\n"
	"   children  Time in all that it called.\n"
	"   called    Calls from others, and after a + those from itself.\n"
	"\n"
	" On the other lines, self and children are the part of the callee's time that\n"
	" belongs to those calls, and called gives their number out of all its calls.\n"
	" A function with no known caller is <spontaneous>. A number in round brackets\n"
	" is that of an entry that is not shown.\n"
	"\n"
	" Functions that can reach each other form a cycle. Time passes into and out of\n"
	" a cycle as a whole, so calls inside it show only a count.\n"
	"\n";

static const char estimated[] =
	" Time is shared among callers by their numbers of calls, so all but the self\n"
	" time on numbered lines is an estimate. `fnprof record` measures it.\n";

static const char measured[] =
	" The time under each call is as the profile gives it, not shared out by count.\n"
	" 0/0 stands for calls that were not counted.\n";

static void print_explanation(const struct listing *listing)
{
	fputs(explanation, listing->out);
	fputs(listing->ledger->measured ? measured : estimated, listing->out);
}

static void print_heading(struct listing *listing)
{
	FILE *out = listing->out;
	const struct listing_options *options = listing->options;
	if (options->traditional && !options->brief) {
		fputs("\n\n\ncall graph profile:\n", out);
		print_explanation(listing);
	}
	listing_new_page(listing);
	if (!options->traditional)
		fputs(options->brief ? "\t\t\tCall graph\n\n"
				     : "\t\t     Call graph (explanation follows)\n\n",
		      out);
	listing_print_granularity(listing, listing->flow->shown_total, "seconds");
	if (listing->flow->shown_total <= 0)
		fputs(" no time propagated\n\n", out);
	fputs(options->traditional
		      ? "                                  called/total       parents \n"
			"index  %time    self descendants  called+self    name    \tindex\n"
			"                                  called/total       children\n\n"
		      : "index % time    self  children    called     name\n",
	      out);
}

static int children_width(const struct listing *listing)
{
	return listing->options->traditional ? 11 : 7;
}

// A large graph has a million numbers, and printf spent two thirds of the whole run on them.
static void print_spaces(FILE *out, int count)
{
	for (; count > 0; count--)
		putc_unlocked(' ', out);
}

// Prints `value` / 10^`decimals`, padded as by printf's width.
static void print_number(FILE *out, uint64_t value, int decimals, int width)
{
	char digits[24];
	int length = 0;
	do {
		if (decimals && length == decimals)
			digits[length++] = '.';
		digits[length++] = (char)('0' + value % 10);
		value /= 10;
	} while (value || length <= decimals);
	print_spaces(out, width - length);
	for (int i = length; i--;)
		putc_unlocked(digits[i], out);
	print_spaces(out, -width - length);
}

// As " %*.2f". Only printf can tell which way a near tie goes.
static void print_seconds(FILE *out, double seconds, int width)
{
	double hundredths = 100 * seconds;
	if (!(hundredths >= 0 && hundredths < 1e9) ||
	    fabs(hundredths - floor(hundredths) - 0.5) < 1e-6) {
		fprintf(out, " %*.2f", width, seconds);
		return;
	}
	putc_unlocked(' ', out);
	print_number(out, (uint64_t)llround(hundredths), 2, width);
}

static void print_times(const struct listing *listing, double self, double children)
{
	double rate = listing->ledger->rate;
	print_seconds(listing->out, self / rate, 7);
	print_seconds(listing->out, children / rate, children_width(listing));
}

// A tier's times and calls.
static void print_figures(const struct listing *listing, const struct tier *tier,
			  bool blank_if_uncalled)
{
	print_times(listing, tier->shown_self, tier->shown_children);
	if (tier->inner_calls)
		fprintf(listing->out, " %7" PRIu64 "+%-7" PRIu64 " ", tier->calls,
			tier->inner_calls);
	else if (tier->calls || !blank_if_uncalled)
		fprintf(listing->out, " %7" PRIu64 "%9s", tier->calls, "");
	else
		fprintf(listing->out, "%17s", "");
}

static void print_numbered_line(struct listing *listing, uint32_t index)
{
	const struct tier *tier = &listing->flow->tiers[index];
	double total = listing->flow->shown_total;
	char rank[sizeof(struct rank_text)];
	snprintf(rank, sizeof(rank), "[%" PRIu32 "]", listing->ranks[index]);
	fprintf(listing->out, "%-6s %5.1f", rank,
		100 * (tier->shown_self + tier->shown_children) / (total > 0 ? total : 1));
	bool is_cycle = index >= listing->ledger->entries->len;
	print_figures(listing, tier, !is_cycle);
	if (is_cycle)
		fprintf(listing->out, "<cycle %" PRIu32 " as a whole> %s\n", tier->cycle, rank);
	else
		listing_print_reference(listing, index);
}

static int compare_members(const void *left, const void *right, void *context)
{
	const struct tier *tiers = context;
	const struct tier *a = &tiers[*(const uint32_t *)left],
			  *b = &tiers[*(const uint32_t *)right];
	return COMPARE(b->shown_self + b->shown_children, a->shown_self + a->shown_children)
		       ?: COMPARE(b->calls + b->inner_calls, a->calls + a->inner_calls);
}

static void print_members(struct listing *listing, uint32_t cycle)
{
	struct tier *tiers = listing->flow->tiers;
	g_autoptr(GArray) members = ARRAY_NEW(uint32_t);
	for (uint32_t i = tiers[cycle].next_member; i != PROFILE_NONE; i = tiers[i].next_member)
		g_array_append_val(members, i);
	g_array_sort_with_data(members, compare_members, tiers);
	ARRAY_EACH(uint32_t, member, members) {
		fprintf(listing->out, "%12s", "");
		print_figures(listing, &tiers[*member], false);
		fputs("    ", listing->out);
		listing_print_reference(listing, *member);
	}
}

// Lightest first: a call to itself, then calls inside the cycle, then by time.
static int compare_callers(const void *left, const void *right, void *context)
{
	const struct flow *flow = context;
	uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
	const struct link *a = flow_link(flow, i), *b = flow_link(flow, j);
	const struct carried *x = &flow->carried[i], *y = &flow->carried[j];
	return COMPARE(a->caller != a->callee, b->caller != b->callee) ?:
		COMPARE(flow_is_inner(flow, b), flow_is_inner(flow, a)) ?:
		COMPARE(x->self + x->children, y->self + y->children) ?: COMPARE(a->count, b->count);
}

static int compare_callees(const void *left, const void *right, void *context)
{
	return -compare_callers(left, right, context);
}

static void print_link(const struct listing *listing, uint32_t index)
{
	FILE *out = listing->out;
	const struct flow *flow = listing->flow;
	const struct link *link = flow_link(flow, index);
	if (flow_is_inner(flow, link)) {
		print_spaces(out, 22 + children_width(listing));
		print_number(out, link->count, 0, 7);
		print_spaces(out, 13);
		return;
	}
	print_spaces(out, 12);
	print_times(listing, flow->carried[index].self, flow->carried[index].children);
	print_spaces(out, 1);
	print_number(out, link->count, 0, 7);
	putc_unlocked('/', out);
	print_number(out, flow->tiers[flow->tiers[link->callee].whole].calls, 0, -7);
	print_spaces(out, 5);
}

// Returns how many there are.
static uint32_t print_links(struct listing *listing, uint32_t entry, bool callers, GArray *scratch)
{
	const struct flow *flow = listing->flow;
	const struct link_lists *lists = callers ? &flow->callers : &flow->callees;
	g_array_set_size(scratch, 0);
	g_array_append_vals(scratch, lists->links + lists->starts[entry],
			    lists->starts[entry + 1] - lists->starts[entry]);
	g_array_sort_with_data(scratch, callers ? compare_callers : compare_callees, (void *)flow);
	ARRAY_EACH(uint32_t, index, scratch) {
		const struct link *link = flow_link(flow, *index);
		print_link(listing, *index);
		listing_print_reference(listing, callers ? link->caller : link->callee);
	}
	return scratch->len;
}

static bool has_entry(const struct listing *listing, uint32_t index)
{
	const struct tier *tier = &listing->flow->tiers[index];
	bool used = tier->calls || tier->inner_calls || tier->shown_self != 0 ||
		    tier->shown_children != 0;
	bool starts_function = index < listing->ledger->entries->len
				       ? ledger_entry(listing->ledger, index)->head == index
				       : !listing->ledger->by_line;
	return tier->shown && starts_function && (used || listing->options->unused);
}

void listing_call_graph(struct listing *listing)
{
	static const char rule[] = "-----------------------------------------------";
	print_heading(listing);
	g_autoptr(GArray) scratch = ARRAY_NEW(uint32_t);
	for (uint32_t rank = 0; rank < listing->flow->count; rank++) {
		uint32_t index = listing->by_rank[rank];
		if (!has_entry(listing, index))
			continue;
		bool is_cycle = index >= listing->ledger->entries->len;
		if (!is_cycle && !print_links(listing, index, true, scratch))
			fprintf(listing->out, "%*s<spontaneous>\n", 42 + children_width(listing),
				"");
		print_numbered_line(listing, index);
		if (is_cycle)
			print_members(listing, index);
		else
			print_links(listing, index, false, scratch);
		fprintf(listing->out, listing->options->traditional ? "\n%s\n\n" : "%s\n", rule);
	}
	if (!listing->options->brief && !listing->options->traditional)
		print_explanation(listing);
}

static int compare_names(const void *left, const void *right, void *context)
{
	const struct entry *a = ledger_entry(context, *(const uint32_t *)left);
	const struct entry *b = ledger_entry(context, *(const uint32_t *)right);
	return entry_compare(a, b);
}

// Prints an item of the index whose column starts at `start`. `column` is where the line is
// reckoned to stand, which leaves out the spaces around each rank.
static size_t print_index_item(struct listing *listing, uint32_t index, size_t column, size_t start)
{
	FILE *out = listing->out;
	struct rank_text rank = listing_rank(listing, index);
	bool is_cycle = index >= listing->ledger->entries->len;
	g_autofree char *cycle =
		is_cycle ? g_strdup_printf("<cycle %" PRIu32 ">", listing->flow->tiers[index].cycle)
			 : NULL;
	const char *name = is_cycle ? cycle : listing_name(listing, index);
	if (listing->options->traditional) {
		g_autofree char *bare = text_printable(
			is_cycle ? cycle : ledger_entry(listing->ledger, index)->symbol);
		fprintf(out, "%6s %-19.19s", rank.text, bare);
		return 0;
	}
	for (column += strlen(rank.text); column < start + 5; column++)
		putc(' ', out);
	fprintf(out, " %s %s", rank.text, name);
	column += strlen(name);
	if (is_cycle || listing->ledger->by_line ||
	    !ledger_entry(listing->ledger, index)->is_static)
		return column;
	const char *file = ledger_locate(listing->ledger, index)->file;
	if (file) {
		fputs(" (", out);
		column += listing_print_text(listing, listing_file_name(listing, file)) +
			  strlen(" ()");
		putc(')', out);
	}
	return column;
}

void listing_index(struct listing *listing)
{
	const uint32_t columns = 3;
	g_autoptr(GArray) items = ARRAY_NEW(uint32_t);
	uint32_t index = 0;
	for (; index < listing->ledger->entries->len; index++) {
		const struct tier *tier = &listing->flow->tiers[index];
		if (tier->calls || tier->self != 0 || listing->options->unused)
			g_array_append_val(items, index);
	}
	g_array_sort_with_data(items, compare_names, (void *)listing->ledger);
	for (; index < listing->flow->count; index++)
		g_array_append_val(items, index);

	fputs("\f\nIndex by function name\n\n", listing->out);
	uint32_t rows = (items->len + columns - 1) / columns;
	for (uint32_t row = 0; row < rows; row++) {
		size_t column = 0, start = 0;
		for (uint32_t i = row; i < items->len; i += rows) {
			column = print_index_item(listing, g_array_index(items, uint32_t, i),
						  column, start);
			start += (listing->options->width - 1) / columns;
		}
		putc('\n', listing->out);
	}
}
