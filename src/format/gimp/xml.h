// A GIMP performance log as a stream of XML parts, in memory that does not grow with it.
//
// This is not expat because GIMP writes control characters and invalid UTF-8 as they come, which an
// XML parser must reject, and because expat's scan alone takes longer than both filters do. There
// is no DTD, so the only entities are XML's own five and numbered characters.
#pragma once

#include "format/lines.h"
#include "format/source.h"

// Text as it stands in the input.
struct xml_text {
	struct span raw;
	bool plain; // It needs neither decoding nor escaping.
};

struct xml_attribute {
	struct span name;
	struct xml_text value;
};

// Its descendants follow it in memory.
struct xml_element {
	struct span name;
	struct xml_text text; // Before its first child.
	struct xml_text tail; // After its end.
	const struct xml_attribute *attributes;
	uint32_t attribute_count;
	uint32_t size; // Itself and its descendants.
	bool self_closing;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `child` is being declared.
#define XML_CHILDREN(child, parent)                                                             \
	for (const struct xml_element *child = (parent) + 1; child < (parent) + (parent)->size; \
	     child += child->size)
// NOLINTEND(bugprone-macro-parentheses)

// The lists that grow with a log (the root, `samples` and `address-map`) are opened and closed.
// Each other element comes whole, or not at all if the input stops inside it.
enum xml_part_kind {
	XML_OPEN,
	XML_WHOLE,
	XML_CLOSE,
	XML_END
};

struct xml_part {
	enum xml_part_kind kind;
	const struct xml_element *element; // Valid until the next part. XML_OPEN has no tail yet.
	unsigned depth;			   // 0 for the root.
	const char *within;		   // The list that holds it; "" for the root.
};

#define XML_ROOT "gimp-performance-log"
#define XML_SAMPLES "samples"
#define XML_MAP "address-map"

static inline bool xml_part_is(const struct xml_part *part, const char *within, const char *name)
{
	return part->kind == XML_WHOLE && span_is(part->element->name, name) &&
	       g_str_equal(part->within, within);
}

struct xml;

// Each borrows its argument.
struct xml *xml_from_source(struct source *source);
struct xml *xml_from_input(const struct input *input);
void xml_free(struct xml *xml);

typedef struct xml Xml;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Xml, xml_free)

// If the input stops early, the lists that are open are closed all the same.
bool xml_next(struct xml *xml, struct xml_part *part, GError **error);

// After XML_END: a sentence that says where the input stopped early, or NULL. Borrowed.
const char *xml_cut_note(const struct xml *xml);

// Whether the input starts with `<?xml`, as it does from GIMP and not from GIMP's scripts.
bool xml_is_declared(const struct xml *xml);

// Sets `error` to "line N: <name>: PROBLEM" for an element of the last part, and returns false.
bool xml_fail(const struct xml *xml, const struct xml_element *element, const char *problem,
	      GError **error);

// NULL if there is none.
const struct xml_element *xml_child(const struct xml_element *parent, const char *name);
const struct xml_text *xml_attribute(const struct xml_element *element, const char *name);

// Decodes `text`, which may be NULL, into `scratch`, and returns it as a string.
const char *xml_decode(const struct xml_text *text, GString *scratch);

// The writers spell XML as Python's ElementTree does, so the filters' output is that of GIMP's
// scripts byte for byte. What XML cannot hold becomes U+FFFD.
void xml_put_text(GString *out, const struct xml_text *text);
void xml_put_attribute(GString *out, const struct xml_attribute *attribute);
void xml_put_start(GString *out, const struct xml_element *element); // Without the final `>`.
void xml_put_open(GString *out, const struct xml_element *element);  // The start tag and text.
void xml_put_close(GString *out, const struct xml_element *element); // The end tag and tail.
void xml_put_bare(GString *out, const struct xml_element *element);  // All but the tail.
void xml_put_element(GString *out, const struct xml_element *element);
void xml_put_part(GString *out, const struct xml_part *part);

// For the scanner: the character that the reference at the start of `text` stands for, after
// stepping over it. 0 if there is none.
gunichar xml_take_reference(struct span *text);

// For the scanner: steps over a comment or a processing instruction, if `text` starts with a whole
// one.
bool xml_take_comment(struct span *text);
