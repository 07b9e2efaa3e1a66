// The tables that the stubs, the agent and the supervisor share. docs/architecture.md explains how
// they work together.
//
// Code is named by a *code id*: an offset into one 32-bit space in which the supervisor gives each
// binary a range. Ids mean the same in every process, and outlive a dlclose.
//
// A thread's GS base points into its arena:
//
//	struct arena | slots | nodes with their rows, edges, scratch ...
//	             ^ GS base. Arena offsets count from here.
#pragma once

// Offsets from the GS base, for assembly and stubs.
#define ARENA_HEADER_SIZE 0x60000
#define ARENA_FIELDS (-0x80)
#define ARENA_MARK_SP (ARENA_FIELDS + 0x00)
#define ARENA_MARK_TARGET (ARENA_FIELDS + 0x08)
#define ARENA_MARK_SITE (ARENA_FIELDS + 0x10)
#define ARENA_MARK_FUNCTION (ARENA_FIELDS + 0x14)
#define ARENA_EDGES (ARENA_FIELDS + 0x18)
#define ARENA_EDGE_MASK (ARENA_FIELDS + 0x1c)
#define ARENA_SLOT_MASK (ARENA_FIELDS + 0x20)
#define ARENA_SIGNALS_HELD (ARENA_FIELDS + 0x24)
#define ARENA_BASE (ARENA_FIELDS + 0x28)
#define ARENA_SUPERVISOR (ARENA_FIELDS + 0x30)
#define ARENA_MARK_RETURN (ARENA_FIELDS + 0x70)
#define ARENA_MARK_CELL (ARENA_FIELDS + 0x78)
#define ARENA_SIGNAL_MASK (ARENA_FIELDS - 8)
#define ARENA_CALLERS (-ARENA_HEADER_SIZE)
#define ARENA_STACK_TOP (-0x200)
#define ARENA_TIMER (-0x200)

#define TIMER_EVENT 0
#define TIMER_PERIOD 64
#define TIMER_ID 96

#define CALLER_SETS 4096 // Of two entries each.
#define CALLER_FUNCTION 8
#define CALLER_SITE 12
#define CALLER_OFFSET 16
#define CALLER_PATH 28
#define CALLER_CELL 30

#define EDGE_CALLEE 8
#define CALLEE_CHILD 4
#define CALLEE_CALLS 8

#define HASH_FACTOR 0x61c88647

// The kernel sets this bit of a robust futex when its owner dies.
#define SUPERVISOR_DIED 0x40000000

#define SLOW_SITE \
	0 // A site's stub found no slot for its caller, or its cell is new or has wrapped.
#define SLOW_ENTRY 1 // An entry's stub could not tell its caller's context.
#define SLOW_EDGE 2  // It could, but the edge is new.

#ifndef __ASSEMBLER__
#include "symbols/cfi.h"

#define NO_FUNCTION UINT32_MAX

// Code ids below the first binary's.
enum {
	CODE_UNKNOWN = 1,	 // Callers that could not be found.
	CODE_OTHER_CONTEXTS = 2, // Contexts past the memory limit.
	CODE_GENERATED = 3,	 // Code that is in no file.
	CODE_FOLD = 4,		 // As a site: recursion through a function that is not counted.
	CODE_CHILD = 5, // As a site: an edge that only helps to find one of very many children.
	CODE_FIRST = 16,
};

// The context of the frame whose entry stack pointer selects this slot. `tag` is the low half of
// that pointer plus the function's id. A slot is always written in one store.
struct slot {
	uint32_t tag;
	uint32_t node; // For a leaf, which has none, its caller's.
};

// A calling context. Its row follows it: a cell for each site that has a stub.
struct context {
	uint32_t function;
	uint32_t parent, first_child, next_sibling; // Arena offsets, or 0.
};

union cell {
	uint64_t leaf_calls;
	struct {
		// Counts down from zero. Each borrow after the first adds 2^32 calls to an edge.
		uint32_t negated_calls;
		uint32_t child;
	};
};

// The number of the cell at `offset` from its context.
static inline uint32_t cell_index(uint32_t offset)
{
	return (offset - sizeof(struct context)) / sizeof(union cell);
}

// The calls to one function from a site that could call any. Such a site has one of these in its
// row, in place of two cells, for the first function that it calls.
struct callee {
	uint32_t function; // Written last.
	uint32_t child;	   // As in struct slot.
	uint64_t calls;
};

// Calls that have no place in a row.
struct edge {
	uint32_t site, parent; // `parent` is 0 in an empty entry, and `site` if there is none.
	struct callee callee;
};

enum caller_path {
	PATH_SP, // The entry hook finds the caller's slot from rsp,
	PATH_BP, // or from rbp,
	PATH_SLOW,
};

// What is known about a return address.
struct caller {
	uint64_t return_address;
	uint32_t function, site; // 0 if it is in no function.
	struct frame_rule rule;
	uint8_t path; // enum caller_path
	bool counted;
	uint16_t open_cell; // The site's.
};

enum {
	MEMO_COUNT = 112
};

// The result of an unwinding, which holds while the words that it read are unchanged.
struct memo {
	uint64_t sp, bp, bx; // The last two are 0 if they were not needed.
	uint32_t parent, site;
	uint32_t length;
	struct memo_word {
		const volatile uint64_t *address;
		uint64_t value;
	} words[61];
};

// Where the search for an edge starts. entry_hook works it out in the same way.
static inline uint32_t edge_hash(uint32_t parent, uint32_t site, uint32_t function)
{
	return __builtin_bswap32((site + function * 8 + parent) * HASH_FACTOR);
}

union edge_table {
	struct {
		uint32_t offset, mask;
	};
	uint64_t both; // They change together.
};

struct arena {
	struct caller callers[2 * CALLER_SETS];
	struct memo memos[MEMO_COUNT];
	uint8_t stack[0x20000 - 0x200 - MEMO_COUNT * sizeof(struct memo)];

	// Arguments of timer_create and timer_settime, for agent_start_timer.
	struct {
		uint8_t event[64];
		int64_t period[4];
		int32_t id; // -1 if there is none.
	} timer;

	// Views of the arena from before it grew, which the agent has yet to unmap.
	struct view {
		uint64_t start, size;
	} retired[16];
	uint8_t spare[16];
	uint64_t signal_mask;

	// A jump whose target is only known as it runs leaves this mark. The target is 0 if the
	// loader has yet to bind it.
	uint64_t mark_sp, mark_target;
	uint32_t mark_site, mark_function;
	union edge_table edges;
	uint32_t slot_mask;
	uint32_t signals_held; // The agent is to restore `signal_mask` as it leaves.
	uint8_t *base;	       // The GS base.
	const volatile uint32_t *supervisor;
	const struct agent_modules *modules;
	int64_t *budget; // Bytes that the process may yet spend on contexts.
	uint32_t size, used, charged;
	uint32_t root, other_contexts;
	uint32_t edge_count, retired_count;
	uint32_t scratch, scratch_size;
	uint32_t lost;	      // Calls were missed for want of memory.
	uint64_t mark_return; // The return address at the last marked jump through the PLT.
	uint32_t mark_cell;   // The site's `open_cell`.
	uint32_t padding;
};

_Static_assert(sizeof(struct arena) == ARENA_HEADER_SIZE, "the header's size");
#define ARENA_CHECK(field, at) \
	_Static_assert(offsetof(struct arena, field) == ARENA_HEADER_SIZE + (at), #field)
ARENA_CHECK(callers, ARENA_CALLERS);
ARENA_CHECK(timer, ARENA_TIMER);
ARENA_CHECK(timer.period, ARENA_TIMER + TIMER_PERIOD);
ARENA_CHECK(timer.id, ARENA_TIMER + TIMER_ID);
ARENA_CHECK(mark_sp, ARENA_MARK_SP);
ARENA_CHECK(mark_site, ARENA_MARK_SITE);
ARENA_CHECK(mark_return, ARENA_MARK_RETURN);
ARENA_CHECK(mark_cell, ARENA_MARK_CELL);
ARENA_CHECK(edges, ARENA_EDGES);
ARENA_CHECK(signal_mask, ARENA_SIGNAL_MASK);
ARENA_CHECK(signals_held, ARENA_SIGNALS_HELD);
ARENA_CHECK(supervisor, ARENA_SUPERVISOR);
_Static_assert(sizeof(struct caller) == 32 && offsetof(struct caller, path) == CALLER_PATH &&
		       offsetof(struct caller, open_cell) == CALLER_CELL &&
		       offsetof(struct caller, rule.offset) == CALLER_OFFSET,
	       "struct caller");
_Static_assert(sizeof(struct edge) == 24, "struct edge");

enum site_kind {
	SITE_CALL,
	SITE_JUMP, // A tail call.
};

// A call or tail call in a binary that is counted. Positions are offsets from its first code.
struct site {
	uint32_t at;	   // The instruction's last byte.
	uint32_t function; // An index into the functions, as is `callee`.
	uint32_t callee;   // NO_FUNCTION if not known. With a `pointer`, it is the likely one.
	int32_t pointer;   // The word that it goes through, such as a GOT entry; or 0.
	struct frame_rule rule;
	uint32_t cell : 24; // The offset from the context, or 0 if the site has no stub.
	uint32_t kind : 8;
	uint32_t open_cell; // Likewise for its struct callee; always below 65,536.
};

struct agent_function {
	uint32_t start;
	uint32_t context_size : 30; // With its row.
	uint32_t counted : 1;
	uint32_t leaf : 1; // It calls nothing, so it needs no context.
};

// A binary as one process has loaded it.
struct agent_module {
	uint64_t start; // Of its code.
	uint32_t size;	// 0 in a free entry. Written last.
	uint32_t code_id;
	const struct site *sites; // Both sorted, and empty unless it is counted.
	const struct agent_function *functions;
	uint32_t site_count, function_count;
	struct cfi_section eh_frame;
	const int32_t *eh_frame_header; // With a search table of the usual encoding, or NULL.
};

enum {
	MODULE_LIMIT = 4096
};

struct agent_modules {
	uint64_t count;
	struct agent_module entries[MODULE_LIMIT];
};

// What the loader's hook reads: addresses in the process.
struct agent_links {
	uint64_t supervisor;   // Its futex.
	uint64_t loader_state; // An int that is 0 unless the loader is in the middle of a change.
};

// The agent's code starts with this. Each is an offset from that start.
struct agent_exports {
	uint32_t site_hook, entry_hook;
	uint32_t start_timer;
	uint32_t links, notify, notified;
	uint32_t peek, peeked;
	uint32_t syscall, syscall_end;
	uint32_t compiled; // The C code runs from here to the end.
};

// The last site at or before `at`, or NULL.
static inline const struct site *site_before(const struct site *sites, uint32_t count, uint32_t at)
{
	uint32_t low = 0;
	while (low < count) {
		uint32_t middle = low + (count - low) / 2;
		if (sites[middle].at <= at)
			low = middle + 1;
		else
			count = middle;
	}
	return low ? &sites[low - 1] : NULL;
}

// Whether the eight bytes before a return address, read as one word, can end with a call.
static inline bool ends_with_call(uint64_t bytes)
{
	if ((uint8_t)(bytes >> 24) == 0xe8)
		return true;
	for (unsigned length = 2; length <= 7; length++)
		if ((bytes >> (64 - 8 * length) & 0x38ff) == 0x10ff)
			return true;
	return false;
}
#endif
