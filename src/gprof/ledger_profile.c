// Fills a ledger from any profile. Where it has stacks, the time under each call is measured.
#include "gprof/ledger.h"
#include "profile/tally.h"

struct source_line {
	const char *file;
	uint32_t line, function;
	uint32_t entry;
};

struct converter {
	struct ledger *ledger;
	const struct profile *profile;
	double samples_per_value;
	uint32_t *heads; // By function.
	GArray *lines;
	struct intern line_index;
};

static void choose_unit(struct converter *to, uint32_t metric)
{
	const struct metric *measured = profile_metric(to->profile, metric);
	double per_unit = 1e9;
	if (!g_str_equal(measured->unit, UNIT_NANOSECONDS)) {
		per_unit = 1;
		to->ledger->unit = measured->name;
		to->ledger->unit_letter = measured->name[0];
	}
	int64_t sum = profile_sum(to->profile, metric);
	int64_t samples =
		profile_sum(to->profile, profile_find_metric(to->profile, METRIC_SAMPLES));
	to->samples_per_value = sum > 0 && samples > 0 ? (double)samples / (double)sum : 1;
	to->ledger->rate = per_unit * to->samples_per_value;
}

static void add_functions(struct converter *to, const struct figures *figures)
{
	for (uint32_t i = 0; i < to->profile->functions->len; i++) {
		const struct function *function = profile_function(to->profile, i);
		if (!figures[i].used && !(function->flags & FUNCTION_COUNTED))
			continue;
		struct entry entry = {
			.symbol = *function->symbol ? function->symbol : function->name,
			.file = *function->file ? function->file : NULL,
			.address = function->address,
			.samples = to->ledger->by_line
					   ? 0
					   : (double)figures[i].self * to->samples_per_value,
			.line = function->line,
			.head = PROFILE_NONE,
		};
		to->heads[i] = ledger_add_entry(to->ledger, entry);
	}
}

// Each line that the profile names is an entry, at the lowest address seen on it.
static void add_lines(struct converter *to)
{
	ARRAY_EACH(struct location, place, to->profile->locations) {
		uint32_t head = to->heads[place->function];
		if (place->inlined_at != PROFILE_NONE || head == PROFILE_NONE || !place->line)
			continue;
		struct entry entry = *ledger_entry(to->ledger, head);
		if (place->line == entry.line && place->file == entry.file)
			continue;
		struct source_line line = {place->file, place->line, place->function,
					   to->ledger->entries->len};
		uint32_t row = intern_add(&to->line_index, to->lines, &line);
		uint32_t known = ARRAY_AT(struct source_line, to->lines, row)->entry;
		entry.file = place->file;
		entry.line = place->line;
		entry.address = place->address;
		if (known == line.entry)
			ledger_add_entry(to->ledger, entry);
		else if (place->address < ledger_entry(to->ledger, known)->address)
			*ledger_entry(to->ledger, known) = entry;
	}
}

static uint32_t entry_of(struct converter *to, const struct place_figures *place)
{
	struct source_line line = {place->file, place->line, place->function};
	uint32_t row = intern_find(&to->line_index, to->lines, &line);
	return row == INTERN_NONE ? to->heads[place->function]
				  : ARRAY_AT(struct source_line, to->lines, row)->entry;
}

static void add_links(struct converter *to, uint32_t metric, const struct figures *functions)
{
	g_autoptr(GArray) arcs = tally_arcs(to->profile, metric, to->ledger->by_line);
	uint32_t outside = PROFILE_NONE;
	ARRAY_EACH(struct place_figures, arc, arcs) {
		const struct figures *callee = &functions[arc->callee];
		bool outermost = arc->function == PROFILE_NONE;
		// A function that only ever starts a stack is spontaneous. Any other needs a caller
		// for this part of its calls and time.
		if (outermost && !arc->figures.calls && arc->figures.total == callee->total)
			continue;
		if (outermost && outside == PROFILE_NONE)
			outside = ledger_add_entry(
				to->ledger, (struct entry){"[outside]", .head = PROFILE_NONE});
		struct link *link = ledger_link(to->ledger, outermost ? outside : entry_of(to, arc),
						to->heads[arc->callee]);
		link->count += arc->figures.calls;
		link->total += (double)arc->figures.total * to->samples_per_value;
		link->self = to->profile->stackless || callee->recursive
				     ? -1
				     : (double)arc->figures.self * to->samples_per_value;
	}
}

struct ledger *ledger_from_profile(const struct profile *profile, bool by_line)
{
	const uint32_t metric = 0;
	struct ledger *ledger = ledger_new();
	ledger->by_line = by_line;
	ledger->measured = !by_line;
	ledger->has_samples = ledger->has_links = true;
	ledger->bin_size = 1;
	if (!profile->metrics->len)
		return ledger;

	g_autofree uint32_t *heads = indices_new(profile->functions->len);
	g_autoptr(GArray) lines = ARRAY_NEW(struct source_line);
	struct converter to = {ledger, profile, .heads = heads, .lines = lines,
			       .line_index = {offsetof(struct source_line, entry)}};
	choose_unit(&to, metric);
	g_autofree struct figures *functions = tally_functions(profile, metric);
	add_functions(&to, functions);
	if (by_line) {
		add_lines(&to);
		g_autoptr(GArray) places = tally_lines(profile, metric);
		ARRAY_EACH(struct place_figures, place, places)
			ledger_entry(ledger, entry_of(&to, place))->samples +=
				(double)place->figures.self * to.samples_per_value;
	}
	add_links(&to, metric, functions);
	intern_reset(&to.line_index);
	return ledger;
}
