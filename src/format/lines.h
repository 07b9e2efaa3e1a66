// What the readers of text formats share: lines, the words and numbers in them, and frames that
// are known by name alone.
#pragma once

#include "format/format.h"

#include <string.h>

// Borrowed text, with no NUL at its end.
struct span {
	const char *start, *end;
};

#define SPAN(literal) ((struct span){literal, &(literal)[sizeof(literal) - 1]})

static inline size_t span_size(struct span text)
{
	return text.end - text.start;
}

static inline bool span_starts(struct span text, const char *prefix)
{
	size_t size = strlen(prefix);
	return span_size(text) >= size && memcmp(text.start, prefix, size) == 0;
}

static inline bool span_ends(struct span text, const char *suffix)
{
	size_t size = strlen(suffix);
	return span_size(text) >= size && memcmp(text.end - size, suffix, size) == 0;
}

static inline bool span_equal(struct span a, struct span b)
{
	return span_size(a) == span_size(b) && memcmp(a.start, b.start, span_size(a)) == 0;
}

static inline bool span_is(struct span text, const char *whole)
{
	return span_size(text) == strlen(whole) && span_starts(text, whole);
}

// Steps over `prefix` if the text starts with it.
static inline bool span_take(struct span *text, const char *prefix)
{
	bool found = span_starts(*text, prefix);
	if (found)
		text->start += strlen(prefix);
	return found;
}

// Without the white space at either end.
struct span span_trim(struct span text);

// Each removes a word and the white space around it. The word is empty if none is left.
struct span span_take_word(struct span *text);
struct span span_take_last_word(struct span *text);

// Whether all of `text` is a number that fits. Base 0 means decimal, or hex after "0x".
bool span_number(struct span text, unsigned base, uint64_t *value);

size_t span_count_lines(struct span text); // Its newlines, that is.

// g_string_append_len, without the call when there is room.
static inline void span_append(GString *out, struct span text)
{
	size_t size = span_size(text);
	if (out->len + size >= out->allocated_len) {
		g_string_append_len(out, text.start, (gssize)size);
	} else if (size) {
		memcpy(out->str + out->len, text.start, size);
		out->str[out->len += size] = '\0';
	}
}

// Copies `text` into `scratch`, and returns it as a string.
const char *span_string(struct span text, GString *scratch);

struct lines {
	struct span rest;
	size_t number; // Of the line last returned, from 1.
	char ending;
};

// Steps over a byte-order mark.
struct lines lines_start(const struct input *input);

// The next line, without its LF, CRLF or (in a file with no LF) CR. False at the end.
bool lines_next(struct lines *lines, struct span *line);

// The next line that is not blank, trimmed. False at the end.
bool lines_next_filled(struct lines *lines, struct span *line);

// Sets `error` to "line N: PROBLEM: 'the line'", and returns false.
bool lines_fail(const struct lines *lines, struct span line, const char *problem, GError **error);

// Gives each distinct name a function, in formats that know nothing else about one.
struct named_frames {
	struct profile *profile;
	GHashTable *locations;
	GString *scratch;
};

struct named_frames named_frames_new(struct profile *profile);
void named_frames_clear(struct named_frames *frames);

typedef struct named_frames NamedFrames;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NamedFrames, named_frames_clear)

// The node for `name` under `parent`, which may be PROFILE_NONE.
uint32_t named_frames_node(struct named_frames *frames, uint32_t parent, struct span name);
