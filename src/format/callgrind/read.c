// Each function here that reads a part of a line returns what is wrong with it, or NULL.
#include "format/callgrind/callgrind.h"
#include "format/lines.h"
#include "report/units.h"

#include <inttypes.h>

enum name_space {
	OBJECTS,
	FILES,
	FUNCTIONS,
	NAME_SPACES
};
enum {
	POSITION_LIMIT = 3,
	NOTE_LIMIT = 10, // For totals that are wrong, of which each part may have some.
};

// A function, as the lines so far have spelled it. NULL is "not given".
struct names {
	const char *object, *file, *function;
};

// One column of costs in the part at hand.
struct event {
	uint32_t metric;
	int64_t sum;
};

struct reader {
	const struct read_options *options;
	struct profile *profile;
	struct lines lines;
	GString *scratch;
	GHashTable *ids[NAME_SPACES];
	GHashTable *long_names; // Of events.

	// From the part's header.
	GArray *events;
	unsigned positions, line_column, address_column;
	struct thread thread;
	uint32_t thread_index;
	struct span summary, totals;
	bool in_body, from_valgrind;

	struct names current, callee;
	const char *function_file, *line_file; // Inlining makes them differ.
	uint32_t function;		       // For `current`; PROFILE_NONE until a line needs it.
	uint64_t position[POSITION_LIMIT];
	bool not_counted, has_root;

	GArray *calls;	   // Of struct arc, whose metric comes after all the events.
	GArray *reentries; // Of struct arc: the costs that the profile does not get.
	GArray *uncounted; // Of functions.
};

static const char *intern(struct reader *reader, struct span text)
{
	return profile_string(reader->profile, span_string(text, reader->scratch));
}

// `(7) text` defines an id, and `(7)` uses it.
static const char *read_name(struct reader *reader, enum name_space space, struct span text,
			     const char **name)
{
	text = span_trim(text);
	const char *close =
		span_starts(text, "(") ? memchr(text.start, ')', span_size(text)) : NULL;
	uint64_t id;
	if (!close || !span_number((struct span){text.start + 1, close}, 10, &id)) {
		*name = intern(reader, text);
		return NULL;
	}
	text = span_trim((struct span){close + 1, text.end});
	if (span_size(text))
		g_hash_table_insert(reader->ids[space], GSIZE_TO_POINTER(id),
				    (char *)intern(reader, text));
	*name = g_hash_table_lookup(reader->ids[space], GSIZE_TO_POINTER(id));
	if (*name || space == FUNCTIONS)
		return *name ? NULL : "this id has not been defined";
	// Early versions of Callgrind did this, and no cost depends on it.
	profile_add_note(reader->profile, "Some ids of objects or files are never defined.");
	*name = CALLGRIND_UNKNOWN;
	return NULL;
}

static const char *known(const char *name)
{
	return name && !g_str_equal(name, CALLGRIND_UNKNOWN) ? name : "";
}

// The length of the name without the `'2` by which Valgrind marks a recursive entry.
static size_t plain_length(const char *name)
{
	const char *mark = strrchr(name, '\''), *end = name + strlen(name);
	uint64_t depth;
	return (mark && span_number((struct span){mark + 1, end}, 10, &depth) ? mark : end) - name;
}

static uint32_t add_function(struct reader *reader, struct names names)
{
	const char *object = known(names.object);
	struct function function = {
		.symbol = span_string((struct span){names.function,
						    names.function + plain_length(names.function)},
				      reader->scratch),
		.file = known(names.file),
		.module =
			*object ? profile_add_module(reader->profile, object, NULL) : PROFILE_NONE,
		.flags = FUNCTION_COUNTED,
	};
	return format_add_function(reader->profile, function, reader->options);
}

static bool parse_cost(struct span word, int64_t *cost)
{
	bool negative = span_take(&word, "-");
	uint64_t size = 0;
	if (span_size(word) && (!span_number(word, 0, &size) || size > INT64_MAX))
		return false;
	*cost = negative ? -(int64_t)size : (int64_t)size;
	return true;
}

// A position is a number, `+n` or `-n` from the last cost line's, or `*` for the same.
static bool take_position(const struct reader *reader, struct span *text,
			  uint64_t position[POSITION_LIMIT])
{
	for (unsigned i = 0; i < reader->positions; i++) {
		struct span word = span_take_word(text);
		bool up = span_take(&word, "+"), down = !up && span_take(&word, "-");
		uint64_t base = reader->position[i], number = base;
		if (!span_is(word, "*") && !span_number(word, 0, &number))
			return false;
		position[i] = up ? base + number : down ? base - number : number;
	}
	return true;
}

static uint32_t line_in(const struct reader *reader, const uint64_t position[POSITION_LIMIT])
{
	uint64_t line = reader->line_column < reader->positions ? position[reader->line_column] : 0;
	return line <= UINT32_MAX ? line : 0;
}

// Takes a cost line's position. `*location` is PROFILE_NONE in CALLGRIND_ROOT.
static const char *take_location(struct reader *reader, struct span *line, uint32_t *location)
{
	if (!reader->events->len)
		return "costs come before the 'events:' line";
	if (!reader->current.function)
		return "costs come before any 'fn=' line";
	if (!take_position(reader, line, reader->position))
		return "a position is missing or not a number";
	if (!reader->in_body && (reader->thread.pid || reader->thread.tid))
		reader->thread_index = profile_add_thread(reader->profile, reader->thread);
	reader->in_body = true;
	*location = PROFILE_NONE;
	if (g_str_equal(reader->current.function, CALLGRIND_ROOT)) {
		reader->has_root = true;
		return NULL;
	}
	if (reader->function == PROFILE_NONE)
		reader->function = add_function(reader, reader->current);
	struct location place = {known(reader->line_file), 0, reader->function,
				 line_in(reader, reader->position), PROFILE_NONE};
	if (reader->address_column < reader->positions)
		place.address = reader->position[reader->address_column];
	*location = profile_add_location(reader->profile, place);
	return NULL;
}

// Appends an arc like `arc` to `arcs` for each cost on the line; or, if `arcs` is NULL, adds self
// costs at the arc's site.
static const char *read_costs(struct reader *reader, struct span line, struct arc arc, GArray *arcs)
{
	ARRAY_EACH(struct event, event, reader->events) {
		if (!parse_cost(span_take_word(&line), &arc.value))
			return "a cost is not a number of 63 bits";
		arc.metric = event->metric;
		if (!arc.value)
			continue;
		if (arcs) {
			g_array_append_val(arcs, arc);
			continue;
		}
		if (arc.site == PROFILE_NONE)
			arc.site = format_add_placeholder(reader->profile, CALLGRIND_ROOT,
							  PROFILE_NONE);
		if (__builtin_add_overflow(event->sum, arc.value, &event->sum))
			return "the costs add up to more than 63 bits hold";
		profile_add_cost(
			reader->profile,
			(struct cost){profile_add_node(reader->profile, PROFILE_NONE, arc.site),
				      arc.metric, arc.thread, PROFILE_NONE, arc.value});
	}
	return span_size(line) ? "there are more costs than events" : NULL;
}

static const char *read_self(struct reader *reader, struct span line)
{
	struct arc place = {0};
	const char *problem = take_location(reader, &line, &place.site);
	place.thread = reader->thread_index;
	return problem ? problem : read_costs(reader, line, place, NULL);
}

// `calls=COUNT TARGET`, and then a line with the call's position and inclusive costs.
static const char *read_call(struct reader *reader, struct span text, struct span *line)
{
	struct names callee = {reader->callee.object ?: reader->current.object,
			       reader->callee.file ?: reader->line_file, reader->callee.function};
	reader->callee.object = reader->callee.file = NULL;
	if (!callee.function)
		return "a call comes before any 'cfn=' line";
	struct arc arc = {.callee = add_function(reader, callee)};
	if (!span_size(text) || !parse_cost(span_take_word(&text), &arc.value) || arc.value < 0)
		return "the number of calls is not a number";
	uint64_t target[POSITION_LIMIT] = {0};
	struct function *function = profile_function(reader->profile, arc.callee);
	if (take_position(reader, &text, target) && !function->line)
		function->line = line_in(reader, target);

	if (!lines_next_filled(&reader->lines, line))
		return "the file ends before this call's costs";
	text = *line;
	const char *problem = take_location(reader, &text, &arc.site);
	if (problem)
		return problem;
	arc.thread = reader->thread_index;
	if (reader->not_counted)
		g_array_append_val(reader->uncounted, arc.callee);
	else
		g_array_append_val(reader->calls, arc);
	reader->not_counted = false;
	bool reentry = callee.function[plain_length(callee.function)];
	return read_costs(reader, text, arc, reentry ? reader->reentries : reader->profile->arcs);
}

static const char *read_function(struct reader *reader, struct span value)
{
	// Some writers never give `fl=`, and name a function's file with `fi=`.
	if (reader->function_file)
		reader->line_file = reader->function_file;
	reader->current.file = reader->line_file;
	reader->function = PROFILE_NONE;
	reader->callee.object = reader->callee.file = NULL;
	return read_name(reader, FUNCTIONS, value, &reader->current.function);
}

static const char *read_setting(struct reader *reader, struct span key, struct span value,
				struct span *line)
{
	const char *unused;
	if (span_is(key, "fn"))
		return read_function(reader, value);
	if (span_is(key, "calls"))
		return read_call(reader, span_trim(value), line);
	if (span_is(key, "cfn"))
		return read_name(reader, FUNCTIONS, value, &reader->callee.function);
	if (span_is(key, "cfi") || span_is(key, "cfl"))
		return read_name(reader, FILES, value, &reader->callee.file);
	if (span_is(key, "cob"))
		return read_name(reader, OBJECTS, value, &reader->callee.object);
	if (span_is(key, "ob"))
		return read_name(reader, OBJECTS, value, &reader->current.object);
	if (span_is(key, "fl") || span_is(key, "fi") || span_is(key, "fe")) {
		const char *problem = read_name(reader, FILES, value, &reader->line_file);
		if (span_is(key, "fl"))
			reader->function_file = reader->line_file;
		return problem;
	}
	// Jumps have no costs, but their lines can define ids.
	if (span_is(key, "jfi") || span_is(key, "jfn"))
		return read_name(reader, span_is(key, "jfi") ? FILES : FUNCTIONS, value, &unused);
	return span_is(key, "jump") || span_is(key, "jcnd") ? NULL : "no such setting is known";
}

// `totals:` is the exact sum. `summary:` may be more, when costs were left out.
static void check_part(struct reader *reader)
{
	struct span stated = reader->totals.start ? reader->totals : reader->summary;
	for (uint32_t i = 0; i < reader->events->len; i++) {
		struct event *event = ARRAY_AT(struct event, reader->events, i);
		int64_t total;
		if (span_size(stated) && parse_cost(span_take_word(&stated), &total) &&
		    total != event->sum && reader->profile->notes->len < NOTE_LIMIT)
			profile_add_note(reader->profile,
					 "The file gives %" PRId64 " as the total of %s, but its "
					 "lines add up to %" PRId64 ".",
					 total,
					 profile_metric(reader->profile, event->metric)->name,
					 event->sum);
		event->sum = 0;
	}
	if (reader->from_valgrind && reader->in_body && !reader->totals.start)
		profile_add_note(reader->profile,
				 "The file is cut short: it has no 'totals:' line.");
	reader->summary = reader->totals = (struct span){0};
	reader->in_body = false;
}

static const char *read_events(struct reader *reader, struct span value)
{
	g_array_set_size(reader->events, 0);
	for (struct span word; span_size(word = span_take_word(&value));) {
		const char *name =
			span_is(word, METRIC_CALLS) ? "calls-event" : intern(reader, word);
		const char *meaning = g_hash_table_lookup(reader->long_names, name) ?: "";
		const char *unit = UNIT_COUNT;
		if (g_str_has_suffix(meaning, "(" UNIT_NANOSECONDS ")"))
			unit = UNIT_NANOSECONDS;
		else if (g_str_has_suffix(meaning, "(bytes)") || span_ends(word, "(bytes)"))
			unit = "bytes";
		enum metric_kind kind = METRIC_ESTIMATED;
		while (kind != METRIC_COUNTED && !g_str_has_prefix(meaning, units_kind(kind)))
			kind--;
		struct event event = {profile_add_metric(reader->profile, name, unit, kind)};
		g_array_append_val(reader->events, event);
		if (!format_check_metrics(MAX(event.metric + 1, reader->events->len), NULL))
			return "there are more events than the limit of 256";
	}
	return reader->events->len ? NULL : "no events are named";
}

static const char *read_positions(struct reader *reader, struct span value)
{
	reader->positions = 0;
	reader->line_column = reader->address_column = POSITION_LIMIT;
	for (struct span word; span_size(word = span_take_word(&value)); reader->positions++) {
		if (reader->positions == POSITION_LIMIT)
			return "there are more than three positions";
		if (span_is(word, "line"))
			reader->line_column = reader->positions;
		else if (span_is(word, "instr"))
			reader->address_column = reader->positions;
	}
	return reader->positions ? NULL : "no positions are named";
}

// `event: short : long name`, or `event: X = A + 2 B`.
static void read_event(struct reader *reader, struct span value)
{
	const char *colon = memchr(value.start, ':', span_size(value));
	const char *name =
		intern(reader, span_trim((struct span){value.start, colon ?: value.end}));
	if (strchr(name, '='))
		profile_add_note(reader->profile, "Derived events are not computed.");
	else if (colon)
		g_hash_table_insert(
			reader->long_names, (char *)name,
			(char *)intern(reader, span_trim((struct span){colon + 1, value.end})));
}

static const char *read_header(struct reader *reader, struct span key, struct span value)
{
	uint64_t number = 0;
	span_number(value, 10, &number);
	if (span_is(key, "totals") || span_is(key, "summary")) {
		*(span_is(key, "totals") ? &reader->totals : &reader->summary) = value;
		return NULL;
	}
	if (reader->in_body || reader->totals.start)
		check_part(reader);
	if (span_is(key, "events"))
		return read_events(reader, value);
	if (span_is(key, "positions"))
		return read_positions(reader, value);
	if (span_is(key, "version") && number > 1)
		return "only version 1 is known";
	if (span_is(key, "event"))
		read_event(reader, value);
	else if (span_is(key, "creator"))
		reader->from_valgrind = span_starts(value, "callgrind-");
	else if (span_is(key, "cmd"))
		reader->thread.process = reader->profile->command = intern(reader, value);
	else if (span_is(key, "pid"))
		reader->thread.pid = number;
	else if (span_is(key, "thread"))
		reader->thread.tid = number;
	return NULL;
}

static struct span take_key(struct span *line)
{
	const char *start = line->start;
	while (span_size(*line) && g_ascii_islower(*line->start))
		line->start++;
	return (struct span){start, line->start};
}

// A call takes two lines, and moves `line` on to its second.
static const char *read_line(struct reader *reader, struct span *line)
{
	struct span value = *line, key = take_key(&value);
	if (span_starts(*line, "#")) {
		reader->not_counted |= span_is(*line, CALLGRIND_NOT_COUNTED);
		return NULL;
	}
	if (g_ascii_isdigit(*line->start) || strchr("+-*", *line->start))
		return read_self(reader, *line);
	if (span_take(&value, "="))
		return read_setting(reader, key, value, line);
	if (span_size(key) && span_take(&value, ":"))
		return read_header(reader, key, span_trim(value));
	return "not a header, a setting or costs";
}

// A function that is called, but also starts a stack, has a cost that no caller explains. That
// becomes an arc from no caller.
static void add_root_arcs(struct reader *reader)
{
	struct profile *profile = reader->profile;
	size_t metrics = profile->metrics->len;
	g_autofree struct balance {
		uint64_t unexplained; // Sums are checked later, and until then must not trap.
		bool called;
	} *balances = g_new0(struct balance, profile->functions->len * metrics);
	g_autofree uint64_t *sums = g_new0(uint64_t, metrics);
	ARRAY_EACH(struct cost, cost, profile->costs) {
		balances[profile_node_function(profile, cost->node) * metrics + cost->metric]
			.unexplained += cost->value;
		sums[cost->metric] += cost->value;
	}
	GArray *all_arcs[] = {profile->arcs, reader->reentries};
	for (size_t i = 0; i < G_N_ELEMENTS(all_arcs); i++) {
		ARRAY_EACH(struct arc, arc, all_arcs[i]) {
			struct balance *callee = &balances[arc->callee * metrics + arc->metric];
			callee->unexplained -= arc->value;
			callee->called = true;
			if (arc->site != PROFILE_NONE)
				balances[profile_arc_caller(profile, arc) * metrics + arc->metric]
					.unexplained += arc->value;
		}
	}
	for (size_t i = 0; i < profile->functions->len * metrics; i++) {
		struct arc arc = {PROFILE_NONE, i / metrics, i % metrics, PROFILE_NONE,
				  (int64_t)balances[i].unexplained};
		if (balances[i].called && arc.value > 0)
			g_array_append_val(profile->arcs, arc);
		// Valgrind's own files are over by a few events.
		if ((double)arc.value > 1.01 * (double)sums[arc.metric] &&
		    profile->notes->len < NOTE_LIMIT)
			profile_add_note(profile,
					 "The file gives the calls from %s more %s than all its "
					 "lines have, so a total is over 100%%.",
					 profile_function(profile, arc.callee)->name,
					 profile_metric(profile, arc.metric)->name);
	}
}

// A file with no calls at all, such as Cachegrind's, did not count them.
static void add_calls(struct reader *reader)
{
	struct profile *profile = reader->profile;
	if (!reader->calls->len) {
		ARRAY_EACH(struct function, function, profile->functions)
			function->flags &= ~FUNCTION_COUNTED;
		return;
	}
	ARRAY_EACH(uint32_t, function, reader->uncounted)
		profile_function(profile, *function)->flags &= ~FUNCTION_COUNTED;
	uint32_t calls = profile_add_metric(profile, METRIC_CALLS, UNIT_COUNT, METRIC_COUNTED);
	ARRAY_EACH(struct arc, arc, reader->calls) {
		arc->metric = calls;
		g_array_append_vals(profile->arcs, arc, 1);
		profile_function(profile, arc->callee)->flags |= FUNCTION_COUNTED;
	}
}

static bool read_file(struct reader *reader, GError **error)
{
	for (struct span line; lines_next_filled(&reader->lines, &line);) {
		const char *problem = read_line(reader, &line);
		if (problem)
			return lines_fail(&reader->lines, line, problem, error);
	}
	if (!reader->events->len)
		return fail(error, ERROR_DAMAGED, "there is no 'events:' line");
	check_part(reader);
	if (!reader->has_root)
		add_root_arcs(reader);
	add_calls(reader);
	reader->profile->stackless = true;
	return true;
}

bool callgrind_read(const struct input *input, const struct read_options *options,
		    struct profile *profile, GError **error)
{
	g_autoptr(GString) scratch = g_string_new(NULL);
	g_autoptr(GHashTable) objects = g_hash_table_new(NULL, NULL),
			      files = g_hash_table_new(NULL, NULL),
			      functions = g_hash_table_new(NULL, NULL),
			      long_names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GArray) events = ARRAY_NEW(struct event), calls = ARRAY_NEW(struct arc),
			  reentries = ARRAY_NEW(struct arc), uncounted = ARRAY_NEW(uint32_t);
	struct reader reader = {
		.options = options,
		.profile = profile,
		.lines = lines_start(input),
		.scratch = scratch,
		.ids = {objects, files, functions},
		.long_names = long_names,
		.events = events,
		.positions = 1,
		.address_column = POSITION_LIMIT,
		.thread_index = PROFILE_NONE,
		.calls = calls,
		.reentries = reentries,
		.uncounted = uncounted,
	};
	return read_file(&reader, error);
}

// The header, which is lines of `key: value`, has `events:`.
bool callgrind_sniff(const struct input *input)
{
	struct lines lines = lines_start(input);
	for (struct span line; lines_next_filled(&lines, &line);) {
		if (span_is(line, "# callgrind format") || span_starts(line, "events:"))
			return true;
		if (!span_starts(line, "#") &&
		    !(span_size(take_key(&line)) && span_starts(line, ":")))
			break;
	}
	return false;
}
