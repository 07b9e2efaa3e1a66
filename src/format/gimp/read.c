// GIMP's performance logs. Names come after the samples that use them, so stacks are first kept as
// addresses, and named at the end.
#include "format/gimp/delta.h"

#include <inttypes.h>

enum {
	TIMELINE_LIMIT = 1 << 20
};

struct address {
	uint64_t value;
	const char *object, *symbol, *source; // The profile's. NULL until it is defined.
	uint32_t line;
	uint32_t location;
};

// A run of samples in which a thread did not change.
struct stint {
	uint32_t stack; // In the reader's `stacks`; PROFILE_NONE if it has no frames.
	uint32_t thread;
	uint32_t first, count;
	bool running;
};

struct reader {
	const struct read_options *options;
	struct profile *profile;
	struct delta *delta;
	GArray *addresses;
	GArray *stacks; // Of struct node, with an address for the location.
	struct intern address_index, stack_index;
	GArray *stints;
	GArray *times; // Of int64_t: each sample's.
	GString *scratch;
};

static struct address *add_address(struct reader *reader, uint64_t value, uint32_t *index)
{
	*index = intern_add(&reader->address_index, reader->addresses, &(struct address){value});
	return ARRAY_AT(struct address, reader->addresses, *index);
}

static bool define_address(struct reader *reader, struct address *address,
			   const struct xml_element *element, GError **error)
{
	if (!delta_address(reader->delta, element, error))
		return false;
	const struct delta_values *fields = &reader->delta->address;
	address->object = profile_string(reader->profile, delta_value(fields, "object"));
	address->symbol = profile_string(reader->profile, delta_value(fields, "symbol"));
	address->source = profile_string(reader->profile, delta_value(fields, "source"));
	guint64 line = 0;
	const char *digits = delta_value(fields, "line");
	if (*digits && !g_ascii_string_to_unsigned(digits, 10, 0, UINT32_MAX, &line, NULL))
		return xml_fail(reader->delta->xml, element, "'line' is not a number", error);
	address->line = line;
	return true;
}

// In a resolved log, a frame holds its address's fields.
static bool read_frame(void *user, const struct xml_element *frame, uint32_t *number,
		       GError **error)
{
	struct reader *reader = user;
	uint64_t value = 0;
	if (!delta_number(reader->delta, frame, "address", true, &value, error))
		return false;
	struct address *address = add_address(reader, value, number);
	return frame->size == 1 || address->object || define_address(reader, address, frame, error);
}

static bool read_address(struct reader *reader, const struct xml_element *element, GError **error)
{
	uint64_t value = 0;
	uint32_t index;
	return delta_number(reader->delta, element, "value", true, &value, error) &&
	       define_address(reader, add_address(reader, value, &index), element, error);
}

static bool read_time(struct reader *reader, const struct xml_element *element, int64_t *time,
		      GError **error)
{
	uint64_t microseconds = 0;
	if (!delta_number(reader->delta, element, "t", true, &microseconds, error))
		return false;
	if (__builtin_mul_overflow(microseconds, 1000, time))
		return xml_fail(reader->delta->xml, element, "'t' is too large", error);
	reader->profile->duration = MAX(reader->profile->duration, *time);
	return true;
}

static uint32_t start_stint(struct reader *reader, const struct delta_thread *thread)
{
	struct stint stint = {PROFILE_NONE, .first = reader->times->len,
			      .running = thread->running};
	for (uint32_t i = thread->frames->len; i--;) {
		struct node frame = {stint.stack, *ARRAY_AT(uint32_t, thread->frames, i)};
		stint.stack = intern_add(&reader->stack_index, reader->stacks, &frame);
	}
	stint.thread = profile_add_thread(reader->profile,
					  (struct thread){thread->name->str, .tid = thread->id});
	return g_array_append_val(reader->stints, stint)->len - 1;
}

static bool read_sample(struct reader *reader, const struct xml_element *sample, GError **error)
{
	struct delta *delta = reader->delta;
	struct profile *profile = reader->profile;
	int64_t time = 0;
	if (!read_time(reader, sample, &time, error) || !delta_sample(delta, sample, error))
		return false;
	for (uint32_t i = 0; i < delta->variables.all->len; i++) {
		const struct delta_value *value = delta->variables.all->pdata[i];
		if (value->updated != delta->samples)
			continue;
		struct reading reading = {time, profile_string(profile, value->name),
					  profile_string(profile, value->text->str)};
		g_array_append_val(profile->readings, reading);
	}
	for (uint32_t i = 0; i < delta->threads->len; i++) {
		struct delta_thread *thread = delta->threads->pdata[i];
		if (thread->updated == delta->samples)
			thread->tag = start_stint(reader, thread);
		ARRAY_AT(struct stint, reader->stints, thread->tag)->count++;
	}
	g_array_append_val(reader->times, time);
	return true;
}

static bool read_marker(struct reader *reader, const struct xml_element *element, GError **error)
{
	struct marker marker = {0};
	if (!read_time(reader, element, &marker.time, error))
		return false;
	xml_decode(&element->text, reader->scratch);
	marker.text = profile_string(reader->profile, g_strstrip(reader->scratch->str));
	g_array_append_val(reader->profile->markers, marker);
	return true;
}

static void read_info(struct reader *reader, const struct xml_element *info)
{
	const struct xml_element *version = xml_child(info, "gimp-version");
	xml_decode(version ? &version->text : NULL, reader->scratch);
	char *first_line = g_strdelimit(g_strstrip(reader->scratch->str), "\n", '\0');
	reader->profile->command = profile_string(reader->profile, first_line);
}

static bool read_part(struct reader *reader, const struct xml_part *part, GError **error)
{
	if (part->kind == XML_OPEN && !part->depth) {
		uint64_t version = 1;
		return delta_number(reader->delta, part->element, "version", false, &version,
				    error) &&
		       (version == 1 || xml_fail(reader->delta->xml, part->element,
						 "only version 1 is known", error));
	}
	if (xml_part_is(part, XML_SAMPLES, "sample"))
		return read_sample(reader, part->element, error);
	if (xml_part_is(part, XML_SAMPLES, "marker"))
		return read_marker(reader, part->element, error);
	if (xml_part_is(part, XML_MAP, "address"))
		return read_address(reader, part->element, error);
	if (xml_part_is(part, XML_ROOT, "info"))
		read_info(reader, part->element);
	return true;
}

static int by_symbol(const void *left, const void *right)
{
	const struct address *a = *(struct address *const *)left,
			     *b = *(struct address *const *)right;
	return g_strcmp0(a->object, b->object) ?: g_strcmp0(a->symbol, b->symbol) ?: COMPARE(a->value, b->value);
}

// A function's file is that of its lowest address, which is the least likely to be inlined code. An
// address with no symbol is a function of its own. Returns how many have a symbol.
static uint32_t name_addresses(struct reader *reader)
{
	struct profile *profile = reader->profile;
	g_autoptr(GPtrArray) sorted = g_ptr_array_sized_new(reader->addresses->len);
	ARRAY_EACH(struct address, address, reader->addresses)
		g_ptr_array_add(sorted, address);
	g_ptr_array_sort(sorted, by_symbol);
	uint32_t function = PROFILE_NONE, named = 0;
	for (uint32_t i = 0; i < sorted->len; i++) {
		struct address *address = sorted->pdata[i];
		const struct address *before = i ? sorted->pdata[i - 1] : NULL;
		bool has_symbol = address->symbol && *address->symbol;
		named += has_symbol;
		if (!has_symbol || !before || before->symbol != address->symbol ||
		    before->object != address->object) {
			g_string_printf(reader->scratch, "0x%" PRIx64, address->value);
			struct function new = {
				.symbol = has_symbol ? address->symbol : reader->scratch->str,
				.file = address->source,
				.module =
					address->object && *address->object
						? profile_add_module(profile, address->object, NULL)
						: PROFILE_NONE,
			};
			function = format_add_function(profile, new, reader->options);
		}
		address->location = profile_add_location(
			profile, (struct location){address->source, 0, function, address->line,
						   PROFILE_NONE});
	}
	return named;
}

// Past the limit, the timeline has every `stride`th sample, standing for those after it too.
static void add_stint(struct reader *reader, const struct stint *stint, uint32_t node,
		      uint32_t metric, uint32_t stride)
{
	profile_add_cost(reader->profile,
			 (struct cost){node, metric, stint->thread, PROFILE_NONE, stint->count});
	for (uint32_t i = 0; i < stint->count; i += stride) {
		struct sample sample = {*ARRAY_AT(int64_t, reader->times, stint->first + i),
					MIN(stride, stint->count - i), node, metric, stint->thread};
		g_array_append_val(reader->profile->samples, sample);
	}
}

static void add_costs(struct reader *reader)
{
	struct profile *profile = reader->profile;
	uint32_t samples = profile_add_metric(profile, METRIC_SAMPLES, UNIT_COUNT, METRIC_SAMPLED);
	uint32_t wall = profile_add_metric(profile, METRIC_WALL, UNIT_COUNT, METRIC_SAMPLED);
	g_autofree uint32_t *nodes = g_new(uint32_t, reader->stacks->len);
	for (uint32_t i = 0; i < reader->stacks->len; i++) {
		const struct node *frame = ARRAY_AT(struct node, reader->stacks, i);
		nodes[i] = profile_add_node(
			profile,
			frame->parent == PROFILE_NONE ? PROFILE_NONE : nodes[frame->parent],
			ARRAY_AT(struct address, reader->addresses, frame->location)->location);
	}
	uint64_t points = 0;
	ARRAY_EACH(struct stint, stint, reader->stints)
		points += (uint64_t)stint->count * (1 + stint->running);
	uint32_t stride = points / TIMELINE_LIMIT + 1;
	ARRAY_EACH(struct stint, stint, reader->stints) {
		uint32_t node = stint->stack == PROFILE_NONE ? format_unknown_node(profile)
							     : nodes[stint->stack];
		add_stint(reader, stint, node, wall, stride);
		if (stint->running)
			add_stint(reader, stint, node, samples, stride);
	}
}

static bool read_log(struct reader *reader, struct xml *xml, GError **error)
{
	for (struct xml_part part = {0}; part.kind != XML_END;)
		if (!xml_next(xml, &part, error) || !read_part(reader, &part, error))
			return false;
	if (xml_cut_note(xml))
		profile_add_note(reader->profile, "%s", xml_cut_note(xml));
	if (!name_addresses(reader) && reader->addresses->len)
		profile_add_note(
			reader->profile,
			"The log names none of its addresses; GIMP does that when recording "
			"stops, unless the log is progressive.");
	if (!reader->stints->len)
		profile_add_note(reader->profile, "The log has no backtraces.");
	add_costs(reader);
	return true;
}

static bool gimp_read(const struct input *input, const struct read_options *options,
		      struct profile *profile, GError **error)
{
	g_autoptr(Xml) xml = xml_from_input(input);
	g_autoptr(GArray) addresses = ARRAY_NEW(struct address), stacks = ARRAY_NEW(struct node),
			  stints = ARRAY_NEW(struct stint), times = ARRAY_NEW(int64_t);
	g_autoptr(GString) scratch = g_string_new(NULL);
	g_auto(Delta) delta = {xml, read_frame};
	struct reader reader = {
		.options = options,
		.profile = profile,
		.delta = &delta,
		.addresses = addresses,
		.stacks = stacks,
		.address_index = {sizeof(uint64_t)},
		.stack_index = {sizeof(struct node)},
		.stints = stints,
		.times = times,
		.scratch = scratch,
	};
	delta.user = &reader;
	delta_init(&delta);
	bool done = read_log(&reader, xml, error);
	intern_reset(&reader.address_index);
	intern_reset(&reader.stack_index);
	return done;
}

static bool gimp_sniff(const struct input *input)
{
	struct span text = span_trim(lines_start(input).rest);
	while (xml_take_comment(&text))
		text = span_trim(text);
	return span_starts(text, "<" XML_ROOT) || span_starts(text, "<!DOCTYPE " XML_ROOT);
}

const struct format format_gimp = {
	.name = "gimp",
	.summary = "GIMP's performance log",
	.sniff = gimp_sniff,
	.read = gimp_read,
};
