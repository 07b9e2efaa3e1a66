#include "record/pool.h"

#include "util/array.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define ARENA_STRIDE (UINT64_C(1) << 32)
enum {
	ARENA_LIMIT = 1 << 22, // As many as Linux can have threads.
	FIRST_EDGES = 64,
};

struct pool *pool_new(int fd, uint32_t slots_size)
{
	void *header = MAP_FAILED;
	if (ftruncate(fd, ARENA_STRIDE * (ARENA_LIMIT + 1)) == 0)
		header = mmap(NULL, POOL_VOID_ARENA + ARENA_HEADER_SIZE, PROT_READ | PROT_WRITE,
			      MAP_SHARED, fd, 0);
	if (header == MAP_FAILED) {
		close(fd);
		return NULL;
	}
	struct pool *pool = g_new(struct pool, 1);
	*pool = (struct pool){fd, header, 0, slots_size, 0, 0, ARRAY_NEW(uint32_t), 1};
	pthread_mutexattr_t robust;
	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&pool->header->supervisor.mutex, &robust);
	pthread_mutex_lock(&pool->header->supervisor.mutex);
	pool->header->nobody = SUPERVISOR_DIED;
	return pool;
}

struct pool *pool_ref(struct pool *pool)
{
	pool->users++;
	return pool;
}

void pool_unref(struct pool *pool)
{
	if (--pool->users)
		return;
	pthread_mutex_unlock(&pool->header->supervisor.mutex);
	pool->header->supervisor.futex = SUPERVISOR_DIED; // For any process that still has stubs.
	munmap(pool->header, POOL_VOID_ARENA + ARENA_HEADER_SIZE);
	close(pool->fd);
	g_array_unref(pool->free_arenas);
	g_free(pool);
}

size_t pool_anchor_size(const struct pool *pool)
{
	return POOL_VOID_ARENA + ARENA_HEADER_SIZE + pool->slots_size;
}

static uint32_t slot_mask(const struct pool *pool)
{
	return pool->slots_size - sizeof(struct slot);
}

void pool_set_remote(struct pool *pool, uint64_t remote)
{
	pool->remote = remote;
	struct arena *none = (struct arena *)((uint8_t *)pool->header + POOL_VOID_ARENA);
	none->slot_mask = slot_mask(pool);
	none->supervisor = (uint32_t *)(remote + offsetof(struct pool_header, nobody));
}

uint64_t pool_new_budget(struct pool *pool, int64_t bytes)
{
	size_t index = pool->budget_count++ % G_N_ELEMENTS(pool->header->budgets);
	pool->header->budgets[index] = bytes;
	return pool->remote + offsetof(struct pool_header, budgets) + index * sizeof(int64_t);
}

size_t pool_arena_size(const struct pool *pool)
{
	return ARENA_HEADER_SIZE + 2 * (size_t)pool->slots_size;
}

uint64_t arena_view_file_offset(const struct arena_view *view)
{
	return pool_anchor_size(view->pool) + view->index * ARENA_STRIDE;
}

struct arena_view *pool_take(struct pool *pool)
{
	GArray *free = pool->free_arenas;
	struct arena_view view = {pool, pool->arena_count, NULL, pool_arena_size(pool)};
	if (free->len)
		view.index = *ARRAY_AT(uint32_t, free, free->len - 1);
	view.arena = mmap(NULL, view.mapped, PROT_READ | PROT_WRITE, MAP_SHARED, pool->fd,
			  (off_t)arena_view_file_offset(&view));
	if (view.arena == MAP_FAILED)
		return NULL;
	if (free->len)
		g_array_set_size(free, free->len - 1);
	else
		pool->arena_count++;
	return g_memdup2(&view, sizeof(view));
}

static void punch(const struct arena_view *view, uint64_t from, uint64_t to)
{
	fallocate(view->pool->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		  (off_t)(arena_view_file_offset(view) + from), (off_t)(to - from));
}

static void refund(const struct arena_view *view)
{
	const struct pool *pool = view->pool;
	uint64_t at = (uint64_t)view->arena->budget - pool->remote;
	if (at <= sizeof(*pool->header) - sizeof(int64_t) && at % sizeof(int64_t) == 0)
		__atomic_fetch_add((int64_t *)((uint8_t *)pool->header + at),
				   view->arena->charged - pool->slots_size, __ATOMIC_RELAXED);
}

void arena_view_free(struct arena_view *view)
{
	munmap(view->arena, view->mapped);
	if (view->pool->users > 1)
		punch(view, 0, ARENA_STRIDE);
	g_array_append_val(view->pool->free_arenas, view->index);
	g_free(view);
}

void arena_view_format(struct arena_view *view)
{
	const struct pool *pool = view->pool;
	struct arena *arena = view->arena;
	arena->slot_mask = slot_mask(pool);
	arena->supervisor = (uint32_t *)pool->remote;
	arena->mark_sp = 0;
	arena->root = arena->charged = pool->slots_size;
	arena->other_contexts = arena->root + sizeof(struct context);
	arena->edges = (union edge_table){
		{arena->other_contexts + sizeof(struct context), FIRST_EDGES - 1}};
	arena->used = arena->edges.offset + FIRST_EDGES * sizeof(struct edge);
	arena->edge_count = arena->scratch_size = arena->lost = 0;
	struct context *contexts = (struct context *)((uint8_t *)(arena + 1) + arena->root);
	contexts[0] = (struct context){.first_child = arena->other_contexts};
	contexts[1] = (struct context){CODE_OTHER_CONTEXTS, arena->root};
}

void arena_view_wipe(struct arena_view *view)
{
	refund(view);
	// All but the last page of the header, which says where the arena is.
	punch(view, 0, ARENA_HEADER_SIZE - 4096);
	punch(view, ARENA_HEADER_SIZE, ARENA_STRIDE);
	arena_view_format(view);
}

void arena_view_forget_code(const struct arena_view *view, uint64_t start, uint64_t size)
{
	struct arena *arena = view->arena;
	for (size_t i = 0; i < G_N_ELEMENTS(arena->callers); i++)
		if (arena->callers[i].return_address - 1 - start < size)
			arena->callers[i].return_address = 1;
	for (size_t i = 0; i < G_N_ELEMENTS(arena->memos); i++)
		arena->memos[i].sp = 0;
}

void *arena_view_at(struct arena_view *view, uint32_t offset, size_t size)
{
	size_t used = __atomic_load_n(&view->arena->used, __ATOMIC_ACQUIRE);
	if (offset % 8 || offset + size > used)
		return NULL;
	if (ARENA_HEADER_SIZE + offset + size > view->mapped) {
		size_t length = ARENA_HEADER_SIZE + used + used / 2;
		void *moved = mremap(view->arena, view->mapped, length, MREMAP_MAYMOVE);
		if (moved == MAP_FAILED) {
			view->arena->lost = true;
			return NULL;
		}
		view->arena = moved;
		view->mapped = length;
	}
	return (uint8_t *)(view->arena + 1) + offset;
}
