// The memory that the supervisor shares with a program and with its forks, so that nothing is lost
// however they end. It is one sparse file: a header, and then an arena every 4 GiB.
#pragma once

#include "agent/abi.h"

#include <glib.h>
#include <pthread.h>

#define POOL_NAME "fnprof"

struct pool_header {
	// A robust mutex that the supervisor holds. Its first word is the futex, in which the
	// kernel sets SUPERVISOR_DIED.
	union {
		pthread_mutex_t mutex;
		uint32_t futex;
	} supervisor;
	uint32_t nobody; // Always SUPERVISOR_DIED.
	uint32_t zero;
	int64_t budgets[4000]; // For struct arena, by process.
};

// The header is followed by an arena that never counts, for threads that cannot have their own.
enum {
	POOL_VOID_ARENA = 0x8000
};
_Static_assert(sizeof(struct pool_header) <= POOL_VOID_ARENA, "the pool's header");

struct pool {
	int fd;
	struct pool_header *header;
	uint64_t remote; // The header's address in the program.
	uint32_t slots_size;
	uint32_t arena_count, budget_count;
	GArray *free_arenas;
	unsigned users;
	bool first_taken;
};

// An arena as the supervisor sees it.
struct arena_view {
	struct pool *pool;
	uint32_t index;
	struct arena *arena;
	size_t mapped;
	pid_t timer_owner; // The process that the arena's timer is in.
};

// Takes over `fd`, the program's memfd. NULL, with errno set, if it cannot be made large enough.
struct pool *pool_new(int fd, uint32_t slots_size);
struct pool *pool_ref(struct pool *pool);
void pool_unref(struct pool *pool);

// The size of what comes before the first arena. The program maps that and the first arena at once.
size_t pool_anchor_size(const struct pool *pool);
void pool_set_remote(struct pool *pool, uint64_t remote);

// The GS base of a thread that is not to count.
static inline uint64_t pool_void_base(const struct pool *pool)
{
	return pool->remote + POOL_VOID_ARENA + ARENA_HEADER_SIZE;
}

// The address of a new budget in the program.
uint64_t pool_new_budget(struct pool *pool, int64_t bytes);

// A new arena, all zero, or NULL. The program has yet to map it.
struct arena_view *pool_take(struct pool *pool);
// Its memory is given back at once, unless the whole pool is about to go.
void arena_view_free(struct arena_view *view);

uint64_t arena_view_file_offset(const struct arena_view *view);

// How much of a new arena the program maps.
size_t pool_arena_size(const struct pool *pool);

// Makes the tables empty. `base`, `size`, `modules` and `budget` must have been set.
void arena_view_format(struct arena_view *view);

// Gives the memory back and formats it again.
void arena_view_wipe(struct arena_view *view);

// Drops what the agent has cached about code that is no longer at [start, start + size).
void arena_view_forget_code(const struct arena_view *view, uint64_t start, uint64_t size);

// The `size` bytes at an arena offset, or NULL if those are not in use. The program can write
// anything into its arenas, so all reading goes through this. It may move `view->arena`, and
// earlier results.
void *arena_view_at(struct arena_view *view, uint32_t offset, size_t size);
