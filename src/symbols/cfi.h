// x86-64 unwind rules from .eh_frame.
//
// This is freestanding and allocates nothing, because the agent runs it inside the profiled
// process. It follows only what finding a caller takes: the frame's address, and the two saved
// registers that frames are addressed by. libdw starts a function's program afresh, with several
// allocations, for each address; the planner asks about every call and takes them in one walk.
#pragma once

#include "util/cursor.h"

// DWARF's numbers.
enum cfi_register {
	CFI_BX = 3,
	CFI_BP = 6,
	CFI_SP = 7,
	CFI_PC = 16,
};

enum frame_kind {
	FRAME_UNKNOWN,
	FRAME_OFFSET,	// The frame's address is `base` + `offset`.
	FRAME_INDIRECT, // It is the word at `base` + `offset`, plus `addend`.
	FRAME_PLT,	// The linker's rule for a table of 16-byte entries.
	FRAME_ROOT,	// Nothing called this.
};

// Values of `bp_at` and `bx_at` that are no offset. Real ones are multiples of 8.
enum {
	SAVED_IN_PLACE = 0,
	SAVED_AT_BP = 1, // In the word that rbp points at.
	SAVED_LOST = 2,
};

// The frame's address (CFA) is the stack pointer before the call, so the return address is the
// word below it.
struct frame_rule {
	int32_t offset;
	int16_t addend;
	int16_t bp_at, bx_at; // Where the caller's values are, from the frame's address.
	uint8_t base;	      // A DWARF register.
	uint8_t kind;	      // enum frame_kind
};

// True where the stack is as the call left it: at a function's entry, and at a tail call.
static inline bool frame_is_empty(const struct frame_rule *rule)
{
	return rule->kind == FRAME_OFFSET && rule->base == CFI_SP && rule->offset == 8;
}

struct cfi_section {
	const uint8_t *data;
	size_t size;
	uint64_t address; // Of `data`, in the space that results are wanted in.
};

// One function's description (an FDE, with its CIE).
struct cfi_entry {
	uint64_t start, end;
	struct cursor initial, program;
	uint64_t code_align;
	int64_t data_align;
	bool signal; // The kernel made this frame, and no call.
};

// Reads the next entry at or after `*offset`, and moves `*offset` past it. False at the end.
// `*found_at` gets the offset that reads this entry again.
bool cfi_next_entry(const struct cfi_section *section, size_t *offset, size_t *found_at,
		    struct cfi_entry *entry);

enum {
	CFI_REMEMBERED = 6
};

struct cfi_state {
	struct frame_rule rule;
	uint8_t return_kind; // FRAME_OFFSET while the return address is in its usual place.
};

struct cfi_walk {
	struct cfi_entry entry;
	uint64_t until; // `state` holds below this address.
	struct cfi_state state, initial, remembered[CFI_REMEMBERED];
	unsigned depth;
};

void cfi_start(struct cfi_walk *walk, const struct cfi_entry *entry);

// The rule at `address`, which is inside the entry and never lower than the one before.
struct frame_rule cfi_rule_at(struct cfi_walk *walk, uint64_t address);
