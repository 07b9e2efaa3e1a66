// The text that `perf script` prints: for each sample a heading, and then its frames from the leaf
// outwards.
//
//     my prog 4100/4102 [003] 1397.022711:     250000 cpu-clock:
//               401136 main+0x16 (/usr/bin/prog)
//
// Without call graphs the one frame follows the event, on the heading's line.
#include "format/lines.h"

enum {
	// perf prints a period in ten columns, after a space. No thread id is as wide.
	PERIOD_COLUMNS = 11,
	NANOSECOND_DIGITS = 9,
};

struct heading {
	struct span command, event, rest;
	uint64_t pid, tid, period;
	int64_t time;
	bool has_period, has_time;
};

struct frame {
	struct span text;   // The symbol and the object.
	struct span source; // With `-F +srcline`.
	uint64_t address;
};

struct reader {
	const struct read_options *options;
	struct profile *profile;
	struct lines lines;
	struct heading heading; // Of the open sample.
	bool open;
	GArray *frames;	       // The open sample's.
	GHashTable *locations; // Whole functions, by a frame's text.
	GHashTable *processes; // Commands, by process id.
	GString *scratch;
	struct span lone_source; // Of the frame on the open sample's heading.
	const char *clock;	 // The event that is METRIC_TIME, or NULL.
	uint32_t samples;	 // That metric.
	size_t records;		 // Lines that are not samples.
	bool objects;		 // Frames have been seen to name theirs.
};

static bool parse_time(struct span word, int64_t *time)
{
	const char *point = memchr(word.start, '.', span_size(word));
	if (!point)
		return false;
	struct span digits = {point + 1, word.end};
	uint64_t seconds, fraction;
	if (!span_number((struct span){word.start, point}, 10, &seconds) || seconds > UINT32_MAX ||
	    !span_number(digits, 10, &fraction) || span_size(digits) > NANOSECOND_DIGITS)
		return false;
	for (size_t i = span_size(digits); i < NANOSECOND_DIGITS; i++)
		fraction *= 10;
	*time = (int64_t)(seconds * 1000000000 + fraction);
	return true;
}

// perf prints -1 for a task that it does not know.
static bool parse_id(struct span word, uint64_t *id)
{
	return span_is(word, "-1") || (span_number(word, 10, id) && *id <= UINT32_MAX);
}

// Takes `[pid/]tid [cpu]` off the end of `text`, and leaves the command.
static bool take_task(struct span *text, struct heading *heading)
{
	struct span rest = *text, word = span_take_last_word(&rest);
	uint64_t cpu;
	if (span_starts(word, "[") && span_ends(word, "]") &&
	    span_number((struct span){word.start + 1, word.end - 1}, 10, &cpu)) {
		*text = rest;
		word = span_take_last_word(&rest);
	}
	const char *slash = memchr(word.start, '/', span_size(word));
	if (!parse_id((struct span){slash ? slash + 1 : word.start, word.end}, &heading->tid) ||
	    (slash && !parse_id((struct span){word.start, slash}, &heading->pid)))
		return false;
	*text = rest;
	return true;
}

// What follows a time stamp: `[period] [event:]`.
static void take_event(struct heading *heading)
{
	struct span rest = heading->rest, word = span_take_word(&rest);
	if (span_number(word, 10, &heading->period)) {
		heading->has_period = true;
		heading->rest = rest;
		word = span_take_word(&rest);
	}
	if (span_ends(word, ":")) {
		heading->event = (struct span){word.start, word.end - 1};
		heading->rest = rest;
	}
}

// A command may hold anything, so this tries each word that ends in a colon, as the time stamp or
// else as the event, and works outwards from it.
static bool parse_heading(struct span line, struct heading *heading)
{
	for (struct span rest = line, word; span_size(word = span_take_word(&rest));) {
		if (!span_ends(word, ":"))
			continue;
		word.end--;
		*heading = (struct heading){span_trim((struct span){line.start, word.start}),
					    {word.end, word.end},
					    rest};
		heading->has_time = parse_time(word, &heading->time);
		if (heading->has_time) {
			take_task(&heading->command, heading);
			take_event(heading);
			return true;
		}
		heading->event = word;
		struct span before = heading->command, period = span_take_last_word(&before);
		if (period.end - before.end >= PERIOD_COLUMNS &&
		    span_number(period, 10, &heading->period)) {
			heading->has_period = true;
			heading->command = before;
		}
		if (take_task(&heading->command, heading) && span_size(heading->command))
			return true;
	}
	return false;
}

static bool parse_frame(struct span line, struct frame *frame)
{
	*frame = (struct frame){0};
	bool found = span_number(span_take_word(&line), 16, &frame->address);
	frame->text = line;
	return found;
}

// Takes ` (object)` off the end. A symbol's own parentheses follow no space.
static struct span take_object(struct span *text)
{
	size_t depth = 0;
	for (const char *at = text->end; span_ends(*text, ")") && at-- > text->start;) {
		depth += (*at == ')') - (*at == '(');
		if (depth)
			continue;
		if (at > text->start && at[-1] != ' ')
			break;
		struct span object = {at + 1, text->end - 1};
		*text = span_trim((struct span){text->start, at});
		return object;
	}
	return (struct span){text->end, text->end};
}

static bool is_inlined(const struct frame *frame)
{
	return span_ends(frame->text, "(inlined)") || span_ends(frame->source, "(inlined)");
}

static uint32_t name_frame(struct reader *reader, struct span symbol)
{
	struct profile *profile = reader->profile;
	struct span object = take_object(&symbol);
	uint32_t module = PROFILE_NONE;
	if (span_size(object) && !span_is(object, UNKNOWN_FRAME) && !span_is(object, "inlined"))
		module = profile_add_module(profile, span_string(object, reader->scratch), NULL);
	const char *plus = memrchr(symbol.start, '+', span_size(symbol));
	uint64_t offset;
	if (plus && span_starts((struct span){plus, symbol.end}, "+0x") &&
	    span_number((struct span){plus + 1, symbol.end}, 0, &offset))
		symbol.end = plus;

	if (span_size(symbol) && !span_is(symbol, UNKNOWN_FRAME)) {
		struct function function = {.symbol = span_string(symbol, reader->scratch),
					    .module = module};
		return profile_function_location(
			profile, format_add_function(profile, function, reader->options));
	}
	if (module == PROFILE_NONE)
		return format_add_placeholder(profile, UNKNOWN_FRAME, module);
	g_autofree char *file = g_path_get_basename(profile_module(profile, module)->path);
	g_string_printf(reader->scratch, *file == '[' ? "%s" : "[%s]", file);
	return format_add_placeholder(profile, reader->scratch->str, module);
}

static uint32_t locate_frame(struct reader *reader, const struct frame *frame, uint32_t inlined_at)
{
	void *whole;
	if (!g_hash_table_lookup_extended(
		    reader->locations, span_string(frame->text, reader->scratch), NULL, &whole)) {
		char *key = g_strdup(reader->scratch->str);
		whole = GUINT_TO_POINTER(name_frame(reader, frame->text));
		g_hash_table_insert(reader->locations, key, whole);
	}
	if (inlined_at == PROFILE_NONE && !frame->source.start)
		return GPOINTER_TO_UINT(whole);
	struct location place = *profile_location(reader->profile, GPOINTER_TO_UINT(whole));
	place.inlined_at = inlined_at;
	struct span source = frame->source;
	take_object(&source);
	const char *colon = source.start ? memrchr(source.start, ':', span_size(source)) : NULL;
	uint64_t line;
	if (colon && span_number((struct span){colon + 1, source.end}, 10, &line) && line &&
	    line <= UINT32_MAX) {
		place.file = span_string((struct span){source.start, colon}, reader->scratch);
		place.line = line;
	}
	return profile_add_location(reader->profile, place);
}

// An inlined frame has the address of the frame around it. perf also calls a real function inlined
// when DWARF knows it by another name, and then no frame is around it.
static uint32_t add_stack(struct reader *reader)
{
	struct profile *profile = reader->profile;
	const struct frame *frames = (const struct frame *)reader->frames->data;
	uint32_t node = PROFILE_NONE;
	for (uint32_t i = reader->frames->len; i--;) {
		uint32_t location = locate_frame(reader, &frames[i], PROFILE_NONE);
		while (i && frames[i - 1].address == frames[i].address &&
		       is_inlined(&frames[i - 1]))
			location = locate_frame(reader, &frames[--i], location);
		node = profile_add_node(profile, node, location);
	}
	if (node == PROFILE_NONE)
		node = format_unknown_node(profile);
	return node;
}

static uint32_t add_thread(struct reader *reader)
{
	const struct heading *heading = &reader->heading;
	const char *name =
		profile_string(reader->profile, span_string(heading->command, reader->scratch));
	void *pid = GUINT_TO_POINTER(heading->pid);
	const char *process = g_hash_table_lookup(reader->processes, pid);
	if (!process || !heading->pid || heading->pid == heading->tid) {
		process = name;
		g_hash_table_insert(reader->processes, pid, (char *)name);
	}
	return profile_add_thread(reader->profile,
				  (struct thread){name, process, heading->pid, heading->tid});
}

// A clock's period is in nanoseconds.
static uint32_t add_metric(struct reader *reader)
{
	struct profile *profile = reader->profile;
	struct span event = reader->heading.event;
	bool clock = reader->heading.has_period &&
		     (span_starts(event, "cpu-clock") || span_starts(event, "task-clock"));
	const char *name = span_size(event) ? span_string(event, reader->scratch) : "events";
	if (!profile->metrics->len && clock)
		reader->clock = profile_string(profile, name);
	if (reader->clock && g_str_equal(name, reader->clock))
		name = METRIC_TIME;
	uint32_t metric = profile_find_metric(profile, name);
	if (metric == PROFILE_NONE)
		metric = profile_add_metric(profile, name, clock ? UNIT_NANOSECONDS : UNIT_COUNT,
					    METRIC_SAMPLED);
	if (profile->metrics->len == 1)
		reader->samples =
			profile_add_metric(profile, METRIC_SAMPLES, UNIT_COUNT, METRIC_SAMPLED);
	return metric;
}

static bool close_sample(struct reader *reader, GError **error)
{
	if (!reader->open)
		return true;
	struct profile *profile = reader->profile;
	const struct heading *heading = &reader->heading;
	// A tracepoint's text also follows the event, but it names no object.
	struct frame only;
	if (!reader->frames->len && parse_frame(heading->rest, &only) &&
	    span_ends(only.text, ")")) {
		only.source = reader->lone_source;
		g_array_append_val(reader->frames, only);
	}
	if (heading->period > INT64_MAX)
		return fail(error, ERROR_LIMIT, "before line %zu: the period is too large",
			    reader->lines.number);
	struct cost cost = {.site = PROFILE_NONE,
			    .value = heading->has_period ? (int64_t)heading->period : 1};
	cost.metric = add_metric(reader);
	cost.node = add_stack(reader);
	cost.thread = add_thread(reader);
	profile_add_cost(profile, cost);
	if (heading->has_time) {
		struct sample sample = {heading->time, cost.value, cost.node, cost.metric,
					cost.thread};
		g_array_append_val(profile->samples, sample);
	}
	if (cost.metric == 0)
		profile_add_cost(profile, (struct cost){cost.node, reader->samples, cost.thread,
							PROFILE_NONE, 1});
	g_array_set_size(reader->frames, 0);
	reader->lone_source = (struct span){0};
	reader->open = false;
	return format_check_metrics(profile->metrics->len, error);
}

static void read_comment(struct reader *reader, struct span line)
{
	if (span_take(&line, "# hostname :"))
		reader->profile->host = profile_string(
			reader->profile, span_string(span_trim(line), reader->scratch));
	else if (span_take(&line, "# cmdline :"))
		reader->profile->command = profile_string(
			reader->profile, span_string(span_trim(line), reader->scratch));
}

// `file:line`, or `object[address]` where that is unknown.
static bool is_source(struct span line)
{
	if (span_ends(line, "(inlined)"))
		take_object(&line);
	const char *colon = memrchr(line.start, ':', span_size(line));
	uint64_t number;
	return (colon && span_number((struct span){colon + 1, line.end}, 10, &number)) ||
	       span_ends(line, "]");
}

static bool add_frame(struct reader *reader, struct span line, struct frame frame, GError **error)
{
	bool has_object = span_ends(frame.text, ")");
	if (!has_object && reader->objects && !span_size(reader->lines.rest))
		return lines_fail(&reader->lines, line, "the file ends inside a frame", error);
	reader->objects |= has_object;
	g_array_append_val(reader->frames, frame);
	return true;
}

static bool read_line(struct reader *reader, struct span raw, GError **error)
{
	struct span line = span_trim(raw);
	struct heading heading;
	struct frame frame;
	if (!span_size(line))
		return true;
	if (span_starts(raw, "#")) {
		read_comment(reader, line);
		return true;
	}
	if (*raw.start != '\t' && parse_heading(line, &heading)) {
		if (!close_sample(reader, error))
			return false;
		reader->heading = heading;
		reader->open = !span_starts(heading.rest, "PERF_RECORD_") &&
			       !span_starts(heading.event, "PERF_RECORD_");
		reader->records += !reader->open;
		return true;
	}
	if (span_starts(line, "PERF_RECORD_")) {
		reader->records++;
		return true;
	}
	if (reader->open && parse_frame(line, &frame))
		return add_frame(reader, line, frame, error);
	if (!reader->open || !is_source(line))
		return lines_fail(&reader->lines, line, "neither a sample's heading nor a frame",
				  error);
	if (reader->frames->len)
		ARRAY_AT(struct frame, reader->frames, reader->frames->len - 1)->source = line;
	else
		reader->lone_source = line;
	return true;
}

// Time stamps count from the machine's boot.
static void start_at_zero(struct profile *profile)
{
	int64_t start = INT64_MAX;
	ARRAY_EACH(struct sample, sample, profile->samples)
		start = MIN(start, sample->time);
	ARRAY_EACH(struct sample, sample, profile->samples) {
		sample->time -= start;
		profile->duration = MAX(profile->duration, sample->time);
	}
}

static bool perf_script_read(const struct input *input, const struct read_options *options,
			     struct profile *profile, GError **error)
{
	g_autoptr(GArray) frames = ARRAY_NEW(struct frame);
	g_autoptr(GHashTable) locations =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) scratch = g_string_new(NULL);
	struct reader reader = {options,
				profile,
				lines_start(input),
				.frames = frames,
				.locations = locations,
				.processes = processes,
				.scratch = scratch};
	for (struct span line; lines_next(&reader.lines, &line);)
		if (!read_line(&reader, line, error))
			return false;
	if (!close_sample(&reader, error))
		return false;
	if (!profile->metrics->len)
		profile_add_metric(profile, METRIC_SAMPLES, UNIT_COUNT, METRIC_SAMPLED);
	if (reader.records)
		profile_add_note(profile,
				 "%zu PERF_RECORD lines are not samples, and were passed over.",
				 reader.records);
	start_at_zero(profile);
	return true;
}

// A folded stack can look like a heading, but ends in a number and is followed by no frame.
static bool perf_script_sniff(const struct input *input)
{
	struct lines lines = lines_start(input);
	struct span line;
	struct heading heading;
	while (lines_next_filled(&lines, &line)) {
		if (span_starts(line, "# captured on"))
			return true;
		if (span_starts(line, "#"))
			continue;
		if (!parse_heading(line, &heading))
			return false;
		uint64_t weight;
		struct frame frame;
		return heading.has_time || !span_number(span_take_last_word(&line), 10, &weight) ||
		       (lines_next_filled(&lines, &line) && parse_frame(line, &frame));
	}
	return false;
}

const struct format format_perf_script = {
	.name = "perf-script",
	.summary = "the text that `perf script` prints",
	.order = SNIFF_SHAPE,
	.sniff = perf_script_sniff,
	.read = perf_script_read,
};
