// Decodes and writes the pieces of XML that the scanner found.
#include "format/gimp/xml.h"

enum {
	REPLACEMENT = 0xfffd,
	LONGEST_REFERENCE = 16
};

gunichar xml_take_reference(struct span *text)
{
	static const char *const names[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (span_take(text, names[i]))
			return "&<>\"'"[i];
	const char *end = memchr(text->start, ';', MIN(span_size(*text), LONGEST_REFERENCE));
	struct span digits = {text->start, end};
	if (!end || !span_take(&digits, "&#"))
		return 0;
	unsigned base = span_take(&digits, "x") ? 16 : 10;
	uint64_t code;
	if (!span_number(digits, base, &code) || code > UINT32_MAX || !g_unichar_validate(code))
		return 0;
	text->start = end + 1;
	return code;
}

bool xml_take_comment(struct span *text)
{
	struct span rest = *text;
	const char *close = span_take(&rest, "<!--") ? "-->" : span_take(&rest, "<?") ? "?>" : NULL;
	const char *end = close ? memmem(rest.start, span_size(rest), close, strlen(close)) : NULL;
	if (end)
		text->start = end + strlen(close);
	return end != NULL;
}

// XML makes each line end a newline, and white space in an attribute a space.
static void decode(GString *out, struct span text, bool in_attribute)
{
	while (span_size(text)) {
		if (!in_attribute && xml_take_comment(&text))
			continue;
		gunichar reference = *text.start == '&' ? xml_take_reference(&text) : 0;
		if (reference) {
			g_string_append_unichar(out, reference);
			continue;
		}
		char c = *text.start++;
		if (c == '\r') {
			span_take(&text, "\n");
			c = '\n';
		}
		g_string_append_c(out, in_attribute && (c == '\n' || c == '\t') ? ' ' : c);
	}
}

const char *xml_decode(const struct xml_text *text, GString *scratch)
{
	g_string_truncate(scratch, 0);
	if (text && text->plain)
		return span_string(text->raw, scratch);
	if (text)
		decode(scratch, text->raw, false);
	return scratch->str;
}

static void put_escaped(GString *out, const struct xml_text *text, bool in_attribute)
{
	if (text->plain) {
		span_append(out, text->raw);
		return;
	}
	g_autoptr(GString) decoded = g_string_new(NULL);
	decode(decoded, text->raw, in_attribute);
	for (const char *at = decoded->str, *end = at + decoded->len; at < end;) {
		gunichar c = g_utf8_get_char_validated(at, end - at);
		at = g_unichar_validate(c) ? g_utf8_next_char(at) : at + 1;
		if (!g_unichar_validate(c) || c == 0xfffe || c == 0xffff ||
		    (c < ' ' && c != '\t' && c != '\n' && c != '\r'))
			c = REPLACEMENT;
		if (c == '&' || c == '<' || c == '>')
			g_string_append(out, c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;");
		else if (c == '"' && in_attribute)
			g_string_append(out, "&quot;");
		else if (c > 0x7f || (c < ' ' && in_attribute))
			g_string_append_printf(out, "&#%02u;", c);
		else
			g_string_append_c(out, (char)c);
	}
}

void xml_put_text(GString *out, const struct xml_text *text)
{
	put_escaped(out, text, false);
}

void xml_put_attribute(GString *out, const struct xml_attribute *attribute)
{
	g_string_append_c(out, ' ');
	span_append(out, attribute->name);
	span_append(out, SPAN("=\""));
	put_escaped(out, &attribute->value, true);
	g_string_append_c(out, '"');
}

void xml_put_start(GString *out, const struct xml_element *element)
{
	g_string_append_c(out, '<');
	span_append(out, element->name);
	for (uint32_t i = 0; i < element->attribute_count; i++)
		xml_put_attribute(out, &element->attributes[i]);
}

void xml_put_open(GString *out, const struct xml_element *element)
{
	xml_put_start(out, element);
	g_string_append_c(out, '>');
	xml_put_text(out, &element->text);
}

static void put_end_tag(GString *out, const struct xml_element *element)
{
	span_append(out, SPAN("</"));
	span_append(out, element->name);
	g_string_append_c(out, '>');
}

void xml_put_close(GString *out, const struct xml_element *element)
{
	put_end_tag(out, element);
	xml_put_text(out, &element->tail);
}

// The scanner limits the depth of this recursion.
void xml_put_bare(GString *out, const struct xml_element *element)
{
	if (element->size == 1 && !span_size(element->text.raw)) {
		xml_put_start(out, element);
		span_append(out, SPAN(" />"));
		return;
	}
	xml_put_open(out, element);
	XML_CHILDREN(child, element)
		xml_put_element(out, child);
	put_end_tag(out, element);
}

void xml_put_element(GString *out, const struct xml_element *element)
{
	xml_put_bare(out, element);
	xml_put_text(out, &element->tail);
}

void xml_put_part(GString *out, const struct xml_part *part)
{
	if (part->kind == XML_OPEN)
		xml_put_open(out, part->element);
	else if (part->kind == XML_WHOLE)
		xml_put_element(out, part->element);
	else if (part->kind == XML_CLOSE)
		xml_put_close(out, part->element);
}

const struct xml_element *xml_child(const struct xml_element *parent, const char *name)
{
	XML_CHILDREN(child, parent)
		if (span_is(child->name, name))
			return child;
	return NULL;
}

const struct xml_text *xml_attribute(const struct xml_element *element, const char *name)
{
	for (uint32_t i = 0; i < element->attribute_count; i++)
		if (span_is(element->attributes[i].name, name))
			return &element->attributes[i].value;
	return NULL;
}
