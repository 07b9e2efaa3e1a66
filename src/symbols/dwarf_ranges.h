// The addresses that units and entries cover. Dropped and empty ranges are left out.
#pragma once

#include "symbols/dwarf_die.h"

struct code_range {
	uint64_t start, end;
	uint32_t owner;
};

// Appends the entry's ranges to an array of struct code_range.
void dwarf_ranges_of_die(const struct dwarf_unit *unit, const struct die *die, uint32_t owner,
			 GArray *ranges);

// The code of every unit, with the unit's index as the owner: sorted, and with no overlap. Where
// units share code, such as a C++ inline function, it goes to the first, as the linker's did.
GArray *dwarf_ranges_of_units(struct dwarf_file *file);
