// The values of DWARF's attributes, in all their forms.
#pragma once

#include "symbols/dwarf_file.h"

struct dwarf_value {
	uint32_t form;	    // DW_FORM_*.
	uint64_t number;    // A constant, address, offset or index, as stored.
	const char *string; // Only of DW_FORM_string.
};

#define DWARF_SIZE_VARIES (-1)

// The bytes that every value of this form takes, or DWARF_SIZE_VARIES.
int dwarf_form_size(uint32_t form, struct dwarf_encoding encoding);

// A form that is not known fails the cursor.
struct dwarf_value dwarf_value_read(struct cursor *in, uint32_t form,
				    struct dwarf_encoding encoding);

// These follow offsets and indexes. A value of another class, or a bad one, gives NULL or 0.
const char *dwarf_value_string(const struct dwarf_unit *unit, const struct dwarf_value *value);
uint64_t dwarf_value_address(const struct dwarf_unit *unit, const struct dwarf_value *value);
// The unit of the entry that `value` refers to, and the entry's offset in that unit's file.
struct dwarf_unit *dwarf_value_target(struct dwarf_unit *unit, const struct dwarf_value *value,
				      uint64_t *offset);

// An entry of the unit's part of .debug_addr.
uint64_t dwarf_indexed_address(const struct dwarf_unit *unit, uint64_t index);
