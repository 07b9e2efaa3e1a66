// The code that runs inside the profiled process, for calls that the stubs cannot count alone.
//
// It links nothing, has no data of its own and uses only the integer registers. It is never
// re-entered: the supervisor holds back signals while a thread is in here.
#pragma once

#include "agent/abi.h"

#pragma GCC visibility push(hidden)

// hooks.S

// The word at `address`, or 0 if that cannot be read.
uint64_t agent_peek(uint64_t address);

// count.c

// What the hook pushed.
struct request {
	uint64_t function; // Its id, in the low half. Not for SLOW_SITE.
	union {
		const struct site *site; // SLOW_SITE
		struct {
			uint32_t site, parent;
		} edge; // SLOW_EDGE
	};
	uint64_t sp; // At the callee's entry.
	uint64_t bp, bx;
};

void agent_count(struct arena *arena, unsigned reason, const struct request *request);

// arena.c

// Pointers from this stay valid for what they point at, even when the arena grows.
static inline void *arena_at(const struct arena *arena, uint32_t offset)
{
	return arena->base + offset;
}

static inline volatile uint64_t *slot_at(const struct arena *arena, uint64_t sp)
{
	return arena_at(arena, sp & arena->slot_mask);
}

// The context in the slot for `sp`, or 0 if that slot is not `function`'s.
static inline uint32_t slot_context(const struct arena *arena, uint64_t sp, uint32_t function)
{
	uint64_t slot = *slot_at(arena, sp);
	return (uint32_t)slot == (uint32_t)(sp + function) ? slot >> 32 : 0;
}

static inline void slot_set(struct arena *arena, uint64_t sp, uint32_t function, uint32_t context)
{
	*slot_at(arena, sp) = (uint64_t)context << 32 | (uint32_t)(sp + function);
}

// Zeroed memory, or 0. What is not `vital` is refused past the memory limit.
uint32_t arena_allocate(struct arena *arena, uint64_t size, bool vital);
void arena_unmap_retired(struct arena *arena);

// contexts.c

// The context that `function` runs in when `parent` calls it. That is an ancestor for a recursive
// call, and one under "other contexts" past the memory limit. 0 if there is no memory at all.
uint32_t context_enter(struct arena *arena, uint32_t parent, uint32_t function);

// Adds to the edge, and returns what belongs in the callee's slot.
uint32_t edge_add(struct arena *arena, uint32_t parent, uint32_t site, uint32_t function,
		  uint64_t calls);

// code.c

// Each returns NULL if there is none.
const struct agent_module *module_at(const struct arena *arena, uint64_t address);
const struct agent_module *module_of(const struct arena *arena, uint32_t code_id);
const struct agent_function *function_of(const struct arena *arena, uint32_t code_id);
const struct site *site_of(const struct arena *arena, uint32_t code_id);

// The id of the counted function that starts at `address`, or 0.
uint32_t counted_function_at(const struct arena *arena, uint64_t address);

// Valid until the next call.
const struct caller *caller_at(struct arena *arena, uint64_t return_address);

// unwind.c

// The context of the function that made the call, and the site's id. Slots that are missing on the
// way are filled in.
uint32_t unwind_to_parent(struct arena *arena, const struct request *request, uint32_t *site);

// The counted function that `site` called, or 0.
uint32_t first_callee(const struct arena *arena, uint32_t site);

// The context that last took the slot for `sp`, or 0.
uint32_t slot_owner(const struct arena *arena, uint64_t sp);

#pragma GCC visibility pop
