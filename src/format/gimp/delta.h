// Undoes a GIMP log's delta encoding, in which whatever is not mentioned keeps its last value.
#pragma once

#include "format/gimp/xml.h"

// Variables, or the fields of an address.
struct delta_values {
	GPtrArray *all; // Of struct delta_value, in the order of first appearance.
	GHashTable *by_name;
};

struct delta_value {
	char *name;
	GString *text;	  // Decoded. Empty means unavailable.
	GString *element; // As XML, on a line of its own.
	uint64_t updated; // The number of the sample that last changed it, from 1.
};

struct delta_thread {
	uint64_t id;
	GString *name;
	GString *start; // Its start tag as XML, with no head or tail.
	GArray *frames; // Of uint32_t, as the frame hook numbers them; innermost first.
	bool running;
	uint64_t updated; // The number of the sample that last mentioned it, from 1.
	uint32_t tag;	  // The user's; 0 in a new thread.
};

struct delta {
	const struct xml *xml;
	// Gives a `frame` element a number.
	bool (*frame)(void *user, const struct xml_element *frame, uint32_t *number,
		      GError **error);
	void *user;

	struct delta_values variables, address;
	GPtrArray *threads; // Of struct delta_thread: the live ones, in the order of appearance.
	uint64_t samples;   // How many have been applied.

	// Private.
	GArray *frames;
	GString *scratch;
	bool left_out, restated; // What the log has been seen to do with unchanged things.
};

// Set the first three fields, and zero the rest, before this.
void delta_init(struct delta *delta);
void delta_clear(struct delta *delta);

typedef struct delta Delta;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Delta, delta_clear)

// Brings `variables` and `threads` up to a `sample` element.
bool delta_sample(struct delta *delta, const struct xml_element *sample, GError **error);

// Brings `address` up to an `address` element.
bool delta_address(struct delta *delta, const struct xml_element *address, GError **error);

// "" if it has never had a value.
const char *delta_value(const struct delta_values *values, const char *name);

// Reads a number from an attribute. If that is absent, `*value` stays, unless it is `required`.
bool delta_number(const struct delta *delta, const struct xml_element *element, const char *name,
		  bool required, uint64_t *value, GError **error);
