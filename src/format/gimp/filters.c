#include "format/gimp/filters.h"

#include "format/gimp/delta.h"

static void put_string(GString *out, const GString *text)
{
	span_append(out, (struct span){text->str, text->str + text->len});
}

// The distinct frames of a log, each as XML with its tail.
struct frames {
	GPtrArray *all;	      // Of struct frame.
	GHashTable *by_input; // Numbers, by how the frame is spelled in the input.
	GString *scratch;
};

struct frame {
	GString *xml;
	size_t start_size, bare_size; // Of its start tag without the `>`, and of all but its tail.
	char *address;		      // NULL if it has content already.
};

static void free_frame(void *pointer)
{
	struct frame *frame = pointer;
	g_string_free(frame->xml, TRUE);
	g_free(frame->address);
	g_free(frame);
}

static struct frames frames_new(void)
{
	return (struct frames){g_ptr_array_new_with_free_func(free_frame),
			       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
			       g_string_new(NULL)};
}

static void frames_clear(struct frames *frames)
{
	g_ptr_array_unref(frames->all);
	g_hash_table_unref(frames->by_input);
	g_string_free(frames->scratch, TRUE);
}

typedef struct frames Frames;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Frames, frames_clear)

static uint32_t frames_add(struct frames *frames, const struct xml_element *element)
{
	const char *key = span_string((struct span){element->name.start, element->tail.raw.end},
				      frames->scratch);
	void *number;
	if (g_hash_table_lookup_extended(frames->by_input, key, NULL, &number))
		return GPOINTER_TO_UINT(number);
	g_hash_table_insert(frames->by_input, g_strdup(key), GUINT_TO_POINTER(frames->all->len));

	struct frame *frame = g_new0(struct frame, 1);
	frame->xml = g_string_new(NULL);
	xml_put_start(frame->xml, element);
	frame->start_size = frame->xml->len;
	xml_put_bare(g_string_truncate(frame->xml, 0), element);
	frame->bare_size = frame->xml->len;
	xml_put_text(frame->xml, &element->tail);
	if (element->size == 1)
		frame->address =
			g_strdup(xml_decode(xml_attribute(element, "address"), frames->scratch));
	g_ptr_array_add(frames->all, frame);
	return frames->all->len - 1;
}

static const struct frame *frames_at(const struct frames *frames, uint32_t number)
{
	return frames->all->pdata[number];
}

static bool number_frame(void *frames, const struct xml_element *frame, uint32_t *number,
			 GError **error G_GNUC_UNUSED)
{
	*number = frames_add(frames, frame);
	return true;
}

// Writes `element` with `content` in place of its children, and empties that.
static void put_refilled(GString *out, const struct xml_element *element, GString *content)
{
	if (content->len) {
		xml_put_open(out, element);
		put_string(out, content);
		xml_put_close(out, element);
	} else {
		struct xml_element childless = *element;
		childless.size = 1;
		xml_put_element(out, &childless);
	}
	g_string_truncate(content, 0);
}

static GString *put_values(GString *out, const struct delta_values *values)
{
	for (uint32_t i = 0; i < values->all->len; i++)
		put_string(out, ((const struct delta_value *)values->all->pdata[i])->element);
	return out;
}

static GString *put_threads(GString *out, const struct delta *delta)
{
	for (uint32_t i = 0; i < delta->threads->len; i++) {
		const struct delta_thread *thread = delta->threads->pdata[i];
		put_string(out, thread->start);
		g_string_append_c(out, '\n');
		ARRAY_EACH(uint32_t, number, thread->frames)
			put_string(out, frames_at(delta->user, *number)->xml);
		span_append(out, SPAN("</thread>\n"));
	}
	return out;
}

// `vars` and `backtrace` are filled where they stand. Those that are missing come last.
static void put_expanded(GString *out, const struct xml_element *sample, const struct delta *delta,
			 bool with_threads, GString *content)
{
	const struct xml_element *vars = xml_child(sample, "vars");
	const struct xml_element *backtrace = xml_child(sample, "backtrace");
	xml_put_open(out, sample);
	XML_CHILDREN(child, sample) {
		if (child == vars)
			put_refilled(out, child, put_values(content, &delta->variables));
		else if (child == backtrace && with_threads)
			put_refilled(out, child, put_threads(content, delta));
		else
			xml_put_element(out, child);
	}
	if (!vars)
		put_refilled(out, &(struct xml_element){SPAN("vars")},
			     put_values(content, &delta->variables));
	if (!backtrace && with_threads)
		put_refilled(out, &(struct xml_element){SPAN("backtrace")},
			     put_threads(content, delta));
	xml_put_close(out, sample);
}

static bool has_backtraces(const struct xml_element *params)
{
	const struct xml_element *setting = xml_child(params, "backtrace");
	uint64_t value;
	return setting && span_number(span_trim(setting->text.raw), 10, &value) && value;
}

// As in GIMP's scripts, the maps inside a progressive log's samples pass through.
static bool is_final_address(const struct xml_part *part)
{
	return part->depth == 2 && xml_part_is(part, XML_MAP, "address");
}

bool gimp_expand(struct xml *xml, FILE *out, GError **error)
{
	g_auto(Frames) frames = frames_new();
	g_auto(Delta) delta = {xml, number_frame, &frames};
	delta_init(&delta);
	g_autoptr(GString) pending = g_string_new(NULL), content = g_string_new(NULL);
	bool with_threads = false;
	for (struct xml_part part = {0}; part.kind != XML_END && !ferror(out);) {
		if (!xml_next(xml, &part, error))
			return false;
		if (xml_part_is(&part, XML_ROOT, "params"))
			with_threads = has_backtraces(part.element);
		if (xml_part_is(&part, XML_SAMPLES, "sample")) {
			if (!delta_sample(&delta, part.element, error))
				return false;
			put_expanded(pending, part.element, &delta, with_threads, content);
		} else if (is_final_address(&part)) {
			if (!delta_address(&delta, part.element, error))
				return false;
			put_refilled(pending, part.element, put_values(content, &delta.address));
		} else {
			xml_put_part(pending, &part);
		}
		format_flush(pending, part.kind == XML_END ? 0 : FORMAT_BLOCK, out);
	}
	return true;
}

// The map comes last, so the output is held back until then. Frames are most of it, and each is
// held as a NUL, which the XML writers never make, and its number.
static void hold_sample(GString *held, const struct xml_element *sample, struct frames *frames)
{
	const struct xml_element *backtrace = xml_child(sample, "backtrace");
	if (!backtrace || backtrace->size == 1) {
		xml_put_element(held, sample);
		return;
	}
	xml_put_open(held, sample);
	XML_CHILDREN(child, sample) {
		if (child != backtrace) {
			xml_put_element(held, child);
			continue;
		}
		xml_put_open(held, backtrace);
		XML_CHILDREN(thread, backtrace) {
			if (thread->size == 1) {
				xml_put_element(held, thread);
				continue;
			}
			xml_put_open(held, thread);
			XML_CHILDREN(frame, thread) {
				char mark[1 + sizeof(uint32_t)] = {0};
				memcpy(mark + 1, &(uint32_t){frames_add(frames, frame)},
				       sizeof(uint32_t));
				span_append(held, (struct span){mark, mark + sizeof(mark)});
			}
			xml_put_close(held, thread);
		}
		xml_put_close(held, backtrace);
	}
	xml_put_close(held, sample);
}

// False if it lacks some of its fields.
static bool add_address(GHashTable *fields, const struct xml_element *address, GString *scratch)
{
	enum {
		ALL_FIELDS = 5
	};
	GString *text = g_string_new(NULL);
	unsigned count = 0;
	XML_CHILDREN(field, address) {
		xml_put_element(text, field);
		count++;
	}
	g_hash_table_insert(fields, g_strdup(xml_decode(xml_attribute(address, "value"), scratch)),
			    g_string_free(text, FALSE));
	return count >= ALL_FIELDS;
}

static void resolve_frames(struct frames *frames, GHashTable *fields)
{
	for (uint32_t i = 0; i < frames->all->len; i++) {
		struct frame *frame = frames->all->pdata[i];
		const char *text =
			frame->address ? g_hash_table_lookup(fields, frame->address) : NULL;
		if (!text || !*text)
			continue;
		g_autofree char *tail = g_strdup(frame->xml->str + frame->bare_size);
		g_string_append_printf(g_string_truncate(frame->xml, frame->start_size),
				       ">\n%s</frame>%s", text, tail);
	}
}

static void release(const GString *held, const struct frames *frames, FILE *out)
{
	g_autoptr(GString) pending = g_string_new(NULL);
	for (const char *at = held->str, *end = at + held->len; at < end && !ferror(out);) {
		if (*at) {
			const char *start = at;
			at += strnlen(at, FORMAT_BLOCK);
			span_append(pending, (struct span){start, at});
		} else {
			uint32_t number;
			memcpy(&number, at + 1, sizeof(number));
			put_string(pending, frames_at(frames, number)->xml);
			at += 1 + sizeof(number);
		}
		format_flush(pending, at == end ? 0 : FORMAT_BLOCK, out);
	}
}

bool gimp_resolve(struct xml *xml, FILE *out, bool *unexpanded, GError **error)
{
	g_auto(Frames) frames = frames_new();
	g_autoptr(GHashTable) fields =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GString) held = g_string_new(NULL);
	size_t map_start = 0;
	for (struct xml_part part = {0}; part.kind != XML_END;) {
		if (!xml_next(xml, &part, error))
			return false;
		bool map = part.depth == 1 && span_is(part.element->name, XML_MAP);
		if (map && part.kind == XML_OPEN)
			map_start = held->len;
		if (map && part.kind == XML_CLOSE && g_hash_table_size(fields))
			g_string_truncate(held, map_start);
		else if (xml_part_is(&part, XML_SAMPLES, "sample"))
			hold_sample(held, part.element, &frames);
		else if (is_final_address(&part))
			*unexpanded |= !add_address(fields, part.element, frames.scratch);
		else
			xml_put_part(held, &part);
		if (held->len > SOURCE_LIMIT)
			return fail(error, ERROR_LIMIT,
				    "the samples take more than the limit of " SOURCE_LIMIT_TEXT);
	}
	resolve_frames(&frames, fields);
	release(held, &frames, out);
	return true;
}
