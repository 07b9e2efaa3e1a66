// The entries (DIEs) of a unit in .debug_info.
#pragma once

#include "symbols/dwarf_value.h"

// The attributes that are kept. All others are stepped over.
enum die_attribute {
	DIE_NAME,
	DIE_LINKAGE_NAME,
	DIE_ORIGIN, // The abstract origin or the specification.
	DIE_DECL_FILE,
	DIE_DECL_LINE,
	DIE_CALL_FILE,
	DIE_CALL_LINE,
	DIE_LOW_PC,
	DIE_HIGH_PC,
	DIE_RANGES,
	DIE_STMT_LIST,
	DIE_COMP_DIR,
	DIE_ADDR_BASE,
	DIE_STR_OFFSETS_BASE,
	DIE_RNGLISTS_BASE,
	DIE_RANGES_BASE,
	DIE_DWO_NAME,
	DIE_DWO_ID,
	DIE_ATTRIBUTE_COUNT,
};

struct die {
	uint64_t offset;
	uint32_t tag;	  // DW_TAG_*.
	uint32_t present; // A bit for each attribute that it has.
	struct dwarf_value values[DIE_ATTRIBUTE_COUNT];
};

// NULL if the entry has no such attribute.
static inline const struct dwarf_value *die_value(const struct die *die, enum die_attribute which)
{
	return die->present >> which & 1 ? &die->values[which] : NULL;
}

static inline uint64_t die_number(const struct die *die, enum die_attribute which, uint64_t absent)
{
	return die_value(die, which) ? die->values[which].number : absent;
}

static inline const char *die_string(const struct dwarf_unit *unit, const struct die *die,
				     enum die_attribute which)
{
	return die_value(die, which) ? dwarf_value_string(unit, &die->values[which]) : NULL;
}

// Reads the unit's abbreviations and root entry, once. The functions below call it themselves.
void dwarf_unit_open(struct dwarf_unit *unit);

// The part in a .dwo file of a skeleton unit; the caller frees its `file`. NULL if `unit` is no
// skeleton, or if the file is gone or has been rebuilt.
struct dwarf_unit *dwarf_unit_open_split(struct dwarf_unit *unit);

// False if there is no entry at `offset`.
bool die_read(struct dwarf_unit *unit, uint64_t offset, struct die *die);

struct die_walk {
	const struct dwarf_unit *unit;
	struct cursor in;
	uint32_t depth; // Of the entry that was given last. The root's is 0.
	// The least depth since the entry given before that: entries at least so deep have ended.
	uint32_t shallowest;
	uint32_t next_depth;
};

struct die_walk die_walk_begin(struct dwarf_unit *unit);
// Gives the next function, real or inlined, that has code. False at the end.
bool die_walk_next_function(struct die_walk *walk, struct die *die);
