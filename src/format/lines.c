#include "format/lines.h"

enum {
	QUOTED_BYTES = 60
};

struct span span_trim(struct span text)
{
	while (text.start < text.end && g_ascii_isspace(*text.start))
		text.start++;
	while (text.start < text.end && g_ascii_isspace(text.end[-1]))
		text.end--;
	return text;
}

struct span span_take_word(struct span *text)
{
	*text = span_trim(*text);
	struct span word = {text->start, text->start};
	while (word.end < text->end && !g_ascii_isspace(*word.end))
		word.end++;
	*text = span_trim((struct span){word.end, text->end});
	return word;
}

struct span span_take_last_word(struct span *text)
{
	*text = span_trim(*text);
	struct span word = {text->end, text->end};
	while (word.start > text->start && !g_ascii_isspace(word.start[-1]))
		word.start--;
	*text = span_trim((struct span){text->start, word.start});
	return word;
}

bool span_number(struct span text, unsigned base, uint64_t *value)
{
	if (!base)
		base = span_take(&text, "0x") ? 16 : 10;
	uint64_t number = 0;
	for (const char *at = text.start; at < text.end; at++) {
		unsigned digit = (guchar)*at - '0';
		if (digit > 9)
			digit = g_ascii_isxdigit(*at) ? (*at | ' ') - 'a' + 10U : base;
		if (digit >= base || __builtin_mul_overflow(number, base, &number) ||
		    __builtin_add_overflow(number, digit, &number))
			return false;
	}
	*value = number;
	return text.start < text.end;
}

size_t span_count_lines(struct span text)
{
	size_t count = 0;
	// Blocks of a fixed size are what compilers turn into vector code.
	enum {
		BLOCK = 128
	};
	for (; span_size(text) >= BLOCK; text.start += BLOCK) {
		uint8_t in_block = 0;
		for (size_t i = 0; i < BLOCK; i++)
			in_block += text.start[i] == '\n';
		count += in_block;
	}
	for (; span_size(text); text.start++)
		count += *text.start == '\n';
	return count;
}

const char *span_string(struct span text, GString *scratch)
{
	scratch->str[scratch->len = 0] = '\0';
	span_append(scratch, text);
	return scratch->str;
}

struct lines lines_start(const struct input *input)
{
	const char *text = (const char *)input->data;
	struct lines lines = {{text, text + input->size}};
	lines.ending = memchr(text, '\n', input->size) ? '\n' : '\r';
	span_take(&lines.rest, "\xef\xbb\xbf");
	return lines;
}

bool lines_next(struct lines *lines, struct span *line)
{
	if (!span_size(lines->rest))
		return false;
	const char *end = memchr(lines->rest.start, lines->ending, span_size(lines->rest));
	*line = (struct span){lines->rest.start, end ? end : lines->rest.end};
	lines->rest.start = end ? end + 1 : lines->rest.end;
	lines->number++;
	if (span_ends(*line, "\r"))
		line->end--;
	return true;
}

bool lines_next_filled(struct lines *lines, struct span *line)
{
	while (lines_next(lines, line)) {
		*line = span_trim(*line);
		if (span_size(*line))
			return true;
	}
	return false;
}

bool lines_fail(const struct lines *lines, struct span line, const char *problem, GError **error)
{
	line = span_trim(line);
	return fail(error, ERROR_DAMAGED, "line %zu: %s: '%.*s%s'", lines->number, problem,
		    (int)MIN(span_size(line), QUOTED_BYTES), line.start,
		    span_size(line) > QUOTED_BYTES ? "..." : "");
}

struct named_frames named_frames_new(struct profile *profile)
{
	return (struct named_frames){profile, g_hash_table_new(g_str_hash, g_str_equal),
				     g_string_new(NULL)};
}

void named_frames_clear(struct named_frames *frames)
{
	g_hash_table_unref(frames->locations);
	g_string_free(frames->scratch, TRUE);
}

uint32_t named_frames_node(struct named_frames *frames, uint32_t parent, struct span name)
{
	struct profile *profile = frames->profile;
	const char *text = span_size(name) ? span_string(name, frames->scratch) : UNKNOWN_FRAME;
	void *location;
	if (!g_hash_table_lookup_extended(frames->locations, text, NULL, &location)) {
		text = profile_string(profile, text);
		uint32_t flags = g_str_equal(text, UNKNOWN_FRAME) ? FUNCTION_PLACEHOLDER : 0;
		uint32_t function = profile_add_function(
			profile,
			(struct function){text, text, .module = PROFILE_NONE, .flags = flags});
		location = GUINT_TO_POINTER(profile_function_location(profile, function));
		g_hash_table_insert(frames->locations, (char *)text, location);
	}
	return profile_add_node(profile, parent, GPOINTER_TO_UINT(location));
}
