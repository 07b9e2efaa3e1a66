// The flat profile: a row for each function or line.
#include "gprof/listing.h"
#include "util/text.h"

#include <inttypes.h>
#include <math.h>

static const char explanation[] =
	"\n"
	" % time      This row's part of all the samples.\n"
	" cumulative  The self time of this row and of those above it.\n"
	" self        Time in the function's own code. Rows are sorted by it.\n"
	" calls       How often other functions called it. Blank where no call was\n"
	"             counted, which does not prove that there was none.\n"
	" self/call   Its own time, divided by its calls.\n"
	" total/call  The same, with the time of all that it called.\n";

// The unit of the columns per call.
struct prefix {
	char letter;
	double scale;
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct flow *flow = context;
	uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
	const struct tier *a = &flow->tiers[i], *b = &flow->tiers[j];
	return COMPARE(b->self, a->self) ?: COMPARE(b->calls, a->calls) ?:
		entry_compare(ledger_entry(flow->ledger, i), ledger_entry(flow->ledger, j));
}

// That which puts the costliest call between 1 and 1000.
static struct prefix choose_prefix(const struct listing *listing)
{
	static const struct prefix prefixes[] = {
		{'T', 1e-12}, {'G', 1e-9}, {'M', 1e-6}, {'K', 1e-3}, {' ', 1},	 {'m', 1e3},
		{'u', 1e6},   {'n', 1e9},  {'p', 1e12}, {'f', 1e15}, {'a', 1e18}};
	if (listing->options->traditional)
		return (struct prefix){'m', 1e3};
	double most = 0;
	for (uint32_t i = 0; i < listing->ledger->entries->len; i++) {
		const struct tier *tier = &listing->flow->tiers[i];
		if (tier->calls)
			most = fmax(most, (tier->self + tier->children) / (double)tier->calls);
	}
	most /= listing->ledger->rate;
	size_t i = 0;
	while (most > 0 && most * prefixes[i].scale < 1 && i + 1 < G_N_ELEMENTS(prefixes))
		i++;
	return prefixes[i];
}

static void print_heading(struct listing *listing, struct prefix prefix)
{
	FILE *out = listing->out;
	const struct ledger *ledger = listing->ledger;
	g_autofree char *unit = text_printable(ledger->unit);
	if (!listing->options->traditional) {
		fprintf(out, "Flat profile:\n\nEach sample counts as %g %s.\n", 1 / ledger->rate,
			unit);
	} else {
		if (!listing->options->brief)
			fprintf(out, "\n\n\nflat profile:\n%s", explanation);
		listing_print_granularity(listing, listing->flow->total, unit);
	}
	if (listing->flow->total <= 0)
		fputs(" no time accumulated\n\n", out);
	int letter = g_ascii_isgraph(ledger->unit_letter) ? ledger->unit_letter : '?';
	fprintf(out,
		"  %%   cumulative   self              self     total           \n"
		" time %9.9s  %8.8s    calls  %c%c/call  %c%c/call  name    \n",
		unit, unit, prefix.letter, letter, prefix.letter, letter);
}

static void print_row(struct listing *listing, uint32_t entry, double cumulative, double scale)
{
	FILE *out = listing->out;
	const struct tier *tier = &listing->flow->tiers[entry];
	double rate = listing->ledger->rate, total = listing->flow->total,
	       calls = (double)tier->calls;
	fprintf(out, listing->options->traditional ? "%5.1f %10.2f %8.2f" : "%6.2f %9.2f %8.2f",
		total > 0 ? 100 * tier->self / total : 0, cumulative / rate, tier->self / rate);
	if (tier->calls)
		fprintf(out, " %8" PRIu64 " %8.2f %8.2f  ", tier->calls,
			scale * tier->self / rate / calls,
			scale * (tier->self + tier->children) / rate / calls);
	else
		fprintf(out, "%29s", "");
	if (listing->options->traditional)
		listing_print_reference(listing, entry);
	else
		fprintf(out, "%s\n", listing_name(listing, entry));
}

void listing_flat_profile(struct listing *listing)
{
	listing_new_page(listing);
	struct prefix prefix = choose_prefix(listing);
	print_heading(listing, prefix);
	uint32_t count = listing->ledger->entries->len;
	g_autofree uint32_t *order = listing_sorted(count, compare_rows, listing->flow);
	double cumulative = 0;
	for (uint32_t i = 0; i < count; i++) {
		const struct tier *tier = &listing->flow->tiers[order[i]];
		cumulative += tier->self;
		if ((tier->calls || tier->self != 0 || listing->options->unused) &&
		    selection_takes(listing->selection, FOR_FLAT, order[i], false))
			print_row(listing, order[i], cumulative, prefix.scale);
	}
	if (!listing->options->brief && !listing->options->traditional)
		fputs(explanation, listing->out);
}
