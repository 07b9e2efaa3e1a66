// Protocol buffers' wire format, read through a cursor.
#pragma once

#include "format/pprof/pprof.h"
#include "util/cursor.h"

struct field {
	uint64_t number;
	enum wire_type type;
	uint64_t value;	    // For WIRE_NUMBER.
	struct cursor body; // For WIRE_BYTES; for WIRE_NUMBER, a packed list of that one number.
};

// False at the end, and on damage, which leaves `in` failed. Positions stay those of the file.
static inline bool wire_next(struct cursor *in, struct field *field)
{
	if (!cursor_left(in))
		return false;
	uint64_t key = cursor_uleb(in);
	*field = (struct field){key >> 3, key & 7};
	size_t start = in->pos;
	switch (field->type) {
	case WIRE_NUMBER:
		field->value = cursor_uleb(in);
		break;
	case WIRE_BYTES: {
		uint64_t size = cursor_uleb(in);
		start = in->pos;
		cursor_bytes(in, size);
		break;
	}
	case WIRE_FIXED64:
	case WIRE_FIXED32:
		cursor_bytes(in, field->type == WIRE_FIXED64 ? 8 : 4);
		start = in->pos;
		break;
	default:
		in->failed = true;
	}
	field->body = (struct cursor){in->data, in->pos, start};
	in->failed |= !field->number;
	return !in->failed;
}

// A message's plain numbers, by field number. Those left out are 0.
struct numbers {
	uint64_t of[PROFILE_FIELDS];
};

static inline bool wire_numbers(struct cursor in, struct numbers *numbers)
{
	*numbers = (struct numbers){0};
	for (struct field field; wire_next(&in, &field);)
		if (field.number < G_N_ELEMENTS(numbers->of))
			numbers->of[field.number] = field.value;
	return !in.failed;
}
