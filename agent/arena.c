// Hands out the arena's memory, and grows it.
#include "agent/agent.h"

#include <asm/prctl.h>
#include <asm/unistd.h>
#include <linux/mman.h>

enum {
	// Room for what is vital, should the kernel refuse more.
	RESERVE = 128 << 10,
	CHARGE_STEP = 16 << 10,
};
#define SIZE_LIMIT 0xfff00000U

static int64_t system_call(int64_t number, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
	register uint64_t r10 __asm__("r10") = d;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10)
			 : "rcx", "r11", "memory");
	return number;
}

// Maps a second, larger view of the same pages. The old one holds the stack that this runs on.
static bool grow(struct arena *arena, uint64_t needed)
{
	uint64_t size = (needed + needed / 2 + 0xfffff) & ~UINT64_C(0xfffff);
	if (size > SIZE_LIMIT ||
	    arena->retired_count == sizeof(arena->retired) / sizeof(*arena->retired))
		return false;
	uint64_t old = (uint64_t)arena->base - ARENA_HEADER_SIZE;
	int64_t view = system_call(__NR_mremap, old, 0, ARENA_HEADER_SIZE + size, MREMAP_MAYMOVE);
	if (view < 0)
		return false;
	if (system_call(__NR_arch_prctl, ARCH_SET_GS, view + ARENA_HEADER_SIZE, 0, 0) < 0) {
		system_call(__NR_munmap, view, ARENA_HEADER_SIZE + size, 0, 0);
		return false;
	}
	arena->retired[arena->retired_count++] =
		(struct view){old, (uint64_t)ARENA_HEADER_SIZE + arena->size};
	arena->base = (uint8_t *)view + ARENA_HEADER_SIZE;
	arena->size = size;
	return true;
}

void arena_unmap_retired(struct arena *arena)
{
	for (size_t i = 0; i < sizeof(arena->memos) / sizeof(*arena->memos); i++)
		arena->memos[i].sp = 0; // They point at slots.
	for (; arena->retired_count; arena->retired_count--) {
		const struct view *view = &arena->retired[arena->retired_count - 1];
		system_call(__NR_munmap, view->start, view->size, 0, 0);
	}
}

// Takes from the process's budget in steps, so that threads seldom share its cache line.
static bool charge(struct arena *arena, uint64_t end, bool vital)
{
	if (end <= arena->charged)
		return true;
	int64_t step = (int64_t)(end - arena->charged + CHARGE_STEP);
	if (!vital && __atomic_load_n(arena->budget, __ATOMIC_RELAXED) < step)
		return false;
	__atomic_fetch_sub(arena->budget, step, __ATOMIC_RELAXED);
	arena->charged += step;
	return true;
}

uint32_t arena_allocate(struct arena *arena, uint64_t size, bool vital)
{
	uint64_t end = arena->used + size;
	if (end + CHARGE_STEP > SIZE_LIMIT || !charge(arena, end, vital))
		return 0;
	if (end + RESERVE > arena->size && !grow(arena, end + RESERVE) &&
	    (!vital || end > arena->size))
		return 0;
	// The supervisor reads the tables as they grow, and checks offsets against this.
	__atomic_store_n(&arena->used, end, __ATOMIC_RELEASE);
	return end - size;
}
