// The scanner. It reads one part from a window on the input, and when the window ends inside the
// part it moves the window on and starts that part again.
#include "format/gimp/xml.h"

enum {
	WINDOW_SIZE = 1 << 18,
	PART_LIMIT_MIB = 16,
	DEPTH_LIMIT = 32,
	LIST_DEPTH = 3, // A progressive log has maps in `samples`.
};

struct xml {
	struct source *source; // NULL if the window is the whole input.
	char *buffer;
	size_t buffer_size;
	const char *window; // Its start.
	struct span rest;   // Of the window.
	bool last;	    // No input follows the window.
	size_t lines_before;

	// The part at hand. The arrays only grow, and the counts say how much is in use.
	GArray *elements, *attributes;
	uint32_t element_count, attribute_count;
	const char *problem; // Why the scan stopped. NULL if it ran out of input.

	const char *lists[LIST_DEPTH];
	unsigned depth;
	bool started, declared;
	char *cut_note;
};

static struct xml *xml_new(void)
{
	struct xml *xml = g_new0(struct xml, 1);
	xml->elements = ARRAY_NEW(struct xml_element);
	xml->attributes = ARRAY_NEW(struct xml_attribute);
	return xml;
}

struct xml *xml_from_source(struct source *source)
{
	struct xml *xml = xml_new();
	xml->source = source;
	xml->buffer_size = WINDOW_SIZE;
	xml->window = xml->rest.start = xml->rest.end = xml->buffer = g_malloc(WINDOW_SIZE);
	return xml;
}

struct xml *xml_from_input(const struct input *input)
{
	struct xml *xml = xml_new();
	xml->window = (const char *)input->data;
	xml->rest = (struct span){xml->window, xml->window + input->size};
	xml->last = true;
	return xml;
}

void xml_free(struct xml *xml)
{
	g_array_unref(xml->elements);
	g_array_unref(xml->attributes);
	g_free(xml->buffer);
	g_free(xml->cut_note);
	g_free(xml);
}

static size_t line_at(const struct xml *xml, const char *place)
{
	return xml->lines_before + span_count_lines((struct span){xml->window, place}) + 1;
}

bool xml_fail(const struct xml *xml, const struct xml_element *element, const char *problem,
	      GError **error)
{
	return fail(error, ERROR_DAMAGED, "line %zu: <%.*s>: %s", line_at(xml, element->name.start),
		    (int)span_size(element->name), element->name.start, problem);
}

const char *xml_cut_note(const struct xml *xml)
{
	return xml->cut_note;
}

bool xml_is_declared(const struct xml *xml)
{
	return xml->declared;
}

static bool move_window(struct xml *xml, GError **error)
{
	size_t kept = span_size(xml->rest);
	xml->lines_before = line_at(xml, xml->rest.start) - 1;
	if (kept >= (size_t)PART_LIMIT_MIB << 20)
		return fail(error, ERROR_LIMIT, "line %zu: an element is over the limit of %d MiB",
			    xml->lines_before + 1, PART_LIMIT_MIB);
	memmove(xml->buffer, xml->rest.start, kept);
	if (kept > xml->buffer_size / 2)
		xml->buffer = g_realloc(xml->buffer, xml->buffer_size *= 2);
	size_t size = xml->buffer_size - kept;
	if (!source_read(xml->source, xml->buffer + kept, &size, error))
		return false;
	xml->last = kept + size < xml->buffer_size;
	xml->window = xml->buffer;
	xml->rest = (struct span){xml->buffer, xml->buffer + kept + size};
	return true;
}

// Stops the scan. What is wrong at the very end of the window may only be unfinished.
static bool stop(struct xml *xml, const struct span *in, const char *problem)
{
	xml->problem = span_size(*in) ? problem : NULL;
	return false;
}

enum byte_class {
	IN_NAME = 1,
	PLAIN_TEXT = 2,
	PLAIN_VALUE = 4,
};

static const uint8_t classes[256] = {
	['\t' ... '\n'] = PLAIN_TEXT,
	[' ' ... '!'] = PLAIN_TEXT | PLAIN_VALUE,
	['"'] = PLAIN_TEXT,
	['#' ... '%'] = PLAIN_TEXT | PLAIN_VALUE,
	['\''] = PLAIN_TEXT,
	['(' ... ','] = PLAIN_TEXT | PLAIN_VALUE,
	['-' ... '.'] = PLAIN_TEXT | PLAIN_VALUE | IN_NAME,
	['/'] = PLAIN_TEXT | PLAIN_VALUE,
	['0' ... ':'] = PLAIN_TEXT | PLAIN_VALUE | IN_NAME,
	[';'] = PLAIN_TEXT | PLAIN_VALUE,
	['='] = PLAIN_TEXT | PLAIN_VALUE,
	['?' ... '@'] = PLAIN_TEXT | PLAIN_VALUE,
	['A' ... 'Z'] = PLAIN_TEXT | PLAIN_VALUE | IN_NAME,
	['[' ... '^'] = PLAIN_TEXT | PLAIN_VALUE,
	['_'] = PLAIN_TEXT | PLAIN_VALUE | IN_NAME,
	['`'] = PLAIN_TEXT | PLAIN_VALUE,
	['a' ... 'z'] = PLAIN_TEXT | PLAIN_VALUE | IN_NAME,
	['{' ... 0x7f] = PLAIN_TEXT | PLAIN_VALUE,
	[0x80 ... 0xff] = IN_NAME,
};

static inline struct span take_class(struct span *in, enum byte_class class)
{
	const char *start = in->start, *at = start;
	while (at < in->end && classes[(guchar)*at] & class)
		at++;
	in->start = at;
	return (struct span){start, at};
}

static inline void skip_space(struct span *in)
{
	while (span_size(*in) && g_ascii_isspace(*in->start))
		in->start++;
}

// Steps over one character, or one reference, that is not plain.
static bool scan_special(struct xml *xml, struct span *in)
{
	if (*in->start != '&') {
		in->start++;
		return true;
	}
	if (xml_take_reference(in))
		return true;
	struct span after = {in->start + 1, in->end};
	span_take(&after, "#");
	take_class(&after, IN_NAME);
	return stop(xml, &after, "an entity that XML does not define");
}

// Up to the next tag, or to the end of the input.
static inline bool scan_text(struct xml *xml, struct span *in, struct xml_text *text)
{
	*text = (struct xml_text){{in->start}, true};
	for (;; text->plain = false) {
		take_class(in, PLAIN_TEXT);
		text->raw.end = in->start;
		bool tag = span_starts(*in, "<");
		if (span_size(*in) <= tag) {
			xml->problem = NULL;
			return xml->last;
		}
		if (tag && in->start[1] != '!' && in->start[1] != '?')
			return true;
		if (!tag && !scan_special(xml, in))
			return false;
		if (tag && !xml_take_comment(in)) {
			bool unfinished = span_size(*in) < strlen("<!--") ||
					  span_starts(*in, "<!--") || span_starts(*in, "<?");
			return stop(xml, in,
				    unfinished ? NULL : "a GIMP log has no DOCTYPE or CDATA");
		}
	}
}

static inline bool scan_attribute(struct xml *xml, struct span *in)
{
	if (xml->attribute_count == xml->attributes->len)
		g_array_set_size(xml->attributes, 2 * xml->attribute_count + 1);
	struct xml_attribute *attribute =
		ARRAY_AT(struct xml_attribute, xml->attributes, xml->attribute_count++);
	attribute->name = take_class(in, IN_NAME);
	skip_space(in);
	if (!span_size(attribute->name) || !span_take(in, "="))
		return stop(xml, in, "a tag is damaged");
	skip_space(in);
	if (!span_take(in, "\"") && !span_take(in, "'"))
		return stop(xml, in, "an attribute has no quotes");
	char quote = in->start[-1];
	struct xml_text *value = &attribute->value;
	for (*value = (struct xml_text){{in->start}, true};; value->plain = false) {
		take_class(in, PLAIN_VALUE);
		if (!span_size(*in) || *in->start == '<')
			return stop(xml, in, "an attribute has no closing quote");
		if (*in->start == quote)
			break;
		if (!scan_special(xml, in))
			return false;
	}
	value->raw.end = in->start++;
	return true;
}

static inline struct xml_element *element_at(const struct xml *xml, uint32_t i)
{
	return ARRAY_AT(struct xml_element, xml->elements, i);
}

static inline struct xml_element *add_element(struct xml *xml, struct span name)
{
	if (xml->element_count == xml->elements->len)
		g_array_set_size(xml->elements, 2 * xml->element_count + 1);
	struct xml_element *element = element_at(xml, xml->element_count++);
	struct xml_text none = {{name.end, name.end}, true};
	*element = (struct xml_element){name, none, none, .size = 1};
	return element;
}

// A start tag, and the text after it.
static inline bool scan_start(struct xml *xml, struct span *in)
{
	if (!span_take(in, "<"))
		return stop(xml, in, "a tag is missing");
	struct xml_element *element = add_element(xml, take_class(in, IN_NAME));
	if (!span_size(element->name))
		return stop(xml, in, "a tag is damaged");
	for (;; element->attribute_count++) {
		skip_space(in);
		element->self_closing = span_take(in, "/");
		if (span_take(in, ">"))
			return scan_text(xml, in,
					 element->self_closing ? &element->tail : &element->text);
		if (element->self_closing)
			return stop(xml, in, "a tag is damaged");
		if (!scan_attribute(xml, in))
			return false;
	}
}

// What follows the `</` of an end tag, and the text after it.
static inline bool scan_end(struct xml *xml, struct span *in, struct xml_element *element)
{
	struct span name = take_class(in, IN_NAME);
	skip_space(in);
	if (!span_equal(name, element->name) || !span_take(in, ">"))
		return stop(xml, in, "an end tag does not match its start tag");
	return scan_text(xml, in, &element->tail);
}

// The rest of the element whose start tag was just scanned.
static bool scan_content(struct xml *xml, struct span *in)
{
	uint32_t open[DEPTH_LIMIT] = {0};
	for (unsigned depth = !element_at(xml, 0)->self_closing; depth;) {
		if (span_take(in, "</")) {
			struct xml_element *element = element_at(xml, open[--depth]);
			element->size = xml->element_count - open[depth];
			if (!scan_end(xml, in, element))
				return false;
			continue;
		}
		if (depth == DEPTH_LIMIT)
			return stop(xml, in, "elements are nested deeper than the limit of 32");
		open[depth] = xml->element_count;
		if (!scan_start(xml, in))
			return false;
		depth += !element_at(xml, open[depth])->self_closing;
	}
	return true;
}

static bool scan_root(struct xml *xml, struct span *in, struct xml_part *part)
{
	span_take(in, "\xef\xbb\xbf");
	xml->declared = span_starts(span_trim(*in), "<?xml");
	struct xml_text prolog;
	if (!scan_text(xml, in, &prolog) || !scan_start(xml, in))
		return false;
	struct xml_element *root = element_at(xml, 0);
	if (!span_is(root->name, XML_ROOT)) {
		in->start = root->name.start;
		return stop(xml, in, "not a GIMP performance log");
	}
	root->tail.raw.end = root->tail.raw.start;
	part->kind = root->self_closing ? XML_WHOLE : XML_OPEN;
	xml->lists[0] = XML_ROOT;
	return true;
}

static bool scan_part(struct xml *xml, struct span *in, struct xml_part *part)
{
	xml->element_count = xml->attribute_count = 0;
	if (!xml->started)
		return scan_root(xml, in, part);
	if (!xml->depth) {
		part->kind = XML_END;
		return xml->cut_note || !span_size(*in) ||
		       stop(xml, in, "more follows the log's end");
	}
	if (xml->cut_note || span_take(in, "</")) {
		part->kind = XML_CLOSE;
		const char *list = xml->lists[xml->depth - 1];
		struct xml_element *element =
			add_element(xml, (struct span){list, list + strlen(list)});
		if (!xml->cut_note && !scan_end(xml, in, element))
			return false;
		if (xml->depth == 1)
			element->tail.raw.end = element->tail.raw.start;
		return true;
	}
	if (!scan_start(xml, in))
		return false;
	const struct xml_element *element = element_at(xml, 0);
	bool samples = xml->depth == 1 && span_is(element->name, XML_SAMPLES);
	bool map = xml->depth < LIST_DEPTH && span_is(element->name, XML_MAP);
	part->kind = (samples || map) && !element->self_closing ? XML_OPEN : XML_WHOLE;
	if (part->kind == XML_WHOLE)
		return scan_content(xml, in);
	xml->lists[xml->depth] = samples ? XML_SAMPLES : XML_MAP;
	return true;
}

// After a scan has stopped at `place`, arranges for the next to get further, or fails.
static bool recover(struct xml *xml, const char *place, GError **error)
{
	if (xml->problem)
		return fail(error, ERROR_DAMAGED, "line %zu: %s", line_at(xml, place),
			    xml->problem);
	if (!xml->last)
		return move_window(xml, error);
	if (!xml->started)
		return fail(error, ERROR_DAMAGED, "not a GIMP performance log");
	if (!xml->depth)
		return fail(error, ERROR_DAMAGED, "line %zu: more follows the log's end",
			    line_at(xml, place));
	xml->cut_note = g_strdup_printf(
		"The log is cut off after line %zu; every whole sample is kept.",
		line_at(xml, span_trim((struct span){xml->window, xml->rest.start}).end));
	return true;
}

bool xml_next(struct xml *xml, struct xml_part *part, GError **error)
{
	struct span in = xml->rest;
	for (; !scan_part(xml, &in, part); in = xml->rest)
		if (!recover(xml, in.start, error))
			return false;
	xml->rest = in;
	xml->started = true;

	// The attributes may have moved while they were being added.
	for (uint32_t i = 0, first = 0; i < xml->element_count; i++) {
		struct xml_element *element = element_at(xml, i);
		if (element->attribute_count)
			element->attributes =
				ARRAY_AT(struct xml_attribute, xml->attributes, first);
		first += element->attribute_count;
	}
	xml->depth -= part->kind == XML_CLOSE;
	part->element = element_at(xml, 0);
	part->depth = xml->depth;
	part->within = xml->depth ? xml->lists[xml->depth - 1] : "";
	xml->depth += part->kind == XML_OPEN;
	return true;
}
