// All binary input goes through this cursor. It is freestanding, so the agent uses it too.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Failure is sticky: later reads yield 0 and `pos` stays at the fault. Check once per record.
struct cursor {
	const uint8_t *data; // Borrowed.
	size_t size, pos;    // pos <= size, so size - pos cannot wrap.
	bool big_endian, failed;
};

static inline size_t cursor_left(const struct cursor *in)
{
	return in->failed ? 0 : in->size - in->pos;
}

// Returns the next `size` bytes and steps over them, or NULL.
static inline const uint8_t *cursor_bytes(struct cursor *in, uint64_t size)
{
	if (in->failed || size > in->size - in->pos) {
		in->failed = true;
		return NULL;
	}
	in->pos += size;
	return in->data + in->pos - size;
}

// `width` is at most 8.
static inline uint64_t cursor_uint(struct cursor *in, size_t width)
{
	const uint8_t *bytes = cursor_bytes(in, width);
	uint64_t value = 0;
	for (size_t i = 0; bytes && i < width; i++)
		value = value << 8 | bytes[in->big_endian ? i : width - 1 - i];
	return value;
}

// `width` is 1 to 8.
static inline int64_t cursor_int(struct cursor *in, size_t width)
{
	unsigned spare = 64 - 8 * (unsigned)width;
	return (int64_t)(cursor_uint(in, width) << spare) >> spare;
}

// LEB128, which is also protobuf's varint.
static inline uint64_t cursor_uleb(struct cursor *in)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 70 && cursor_left(in); shift += 7) {
		uint8_t byte = in->data[in->pos++];
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	in->failed = true;
	return 0;
}

static inline int64_t cursor_sleb(struct cursor *in)
{
	size_t start = in->pos;
	uint64_t value = cursor_uleb(in);
	size_t bits = 7 * (in->pos - start);
	if (in->failed || bits >= 64)
		return (int64_t)value;
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

// Returns the next NUL-terminated string, or "" on failure.
static inline const char *cursor_string(struct cursor *in)
{
	for (size_t length = 0; length < cursor_left(in); length++)
		if (!in->data[in->pos + length])
			return (const char *)cursor_bytes(in, length + 1);
	in->failed = true;
	return "";
}
