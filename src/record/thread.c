#include "record/thread.h"

#include "record/clock.h"
#include "record/harvest.h"
#include "record/install.h"
#include "record/sampler.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

// An arena with more in it than this is emptied before another thread gets it. A smaller one keeps
// its contexts, which the next thread is likely to need too.
enum {
	REUSED_CONTEXTS_SIZE = 32 << 10
};

struct tracee *thread_new(struct session *session, struct space *space, pid_t tid, pid_t pid)
{
	struct tracee *thread = g_new(struct tracee, 1);
	*thread = (struct tracee){session,
				  space,
				  tid,
				  pid,
				  .record = PROFILE_NONE,
				  .fine_clock = -1,
				  .born = session->now,
				  .named = session->now};
	g_hash_table_insert(session->threads, GINT_TO_POINTER(tid), thread);
	if (space)
		g_ptr_array_add(space->threads, thread);
	return thread;
}

uint32_t thread_record(struct tracee *thread)
{
	if (thread->record == PROFILE_NONE)
		thread->record = recording_add_thread(
			thread->session->recording,
			(struct raw_thread){g_intern_string(thread->name),
					    g_intern_string(thread->space->command), thread->pid,
					    thread->tid});
	return thread->record;
}

void thread_read_name(struct tracee *thread)
{
	char name[sizeof(thread->name) + 1];
	thread->named = thread->session->now;
	if (!recording_keeps_name(thread->session->recording, thread->record) ||
	    !proc_read(thread->tid, "comm", name, sizeof(name)))
		return;
	name[strlen(name) - 1] = '\0'; // The newline.
	g_strlcpy(thread->name, name, sizeof(thread->name));
	recording_rename_thread(thread->session->recording, thread->record, name);
}

// The program has no descriptor for the pool, as opening one could change the numbers that its
// other threads get. So it copies the mapping that it has, and points the copy elsewhere.
static uint64_t map_view(struct injection *injection, const struct arena_view *view)
{
	struct pool *pool = view->pool;
	if (!pool->first_taken) {
		pool->first_taken = true;
		return pool->remote + pool_anchor_size(pool);
	}
	uint64_t size = pool_arena_size(pool);
	int64_t address = INJECT(injection, SYS_mremap, pool->remote, 0, size, MREMAP_MAYMOVE);
	if (address < 0)
		return 0;
	if (INJECT(injection, SYS_remap_file_pages, address, size, 0,
		   arena_view_file_offset(view) / 4096, MAP_NONBLOCK) == 0)
		return address;
	INJECT(injection, SYS_munmap, address, size);
	return 0;
}

static struct arena_view *map_arena(struct injection *injection)
{
	const struct space *space = injection->thread->space;
	struct arena_view *view = pool_take(space->pool);
	uint64_t address = view ? map_view(injection, view) : 0;
	if (!address) {
		g_clear_pointer(&view, arena_view_free);
		return NULL;
	}
	struct arena *arena = view->arena;
	arena->base = (uint8_t *)address + ARENA_HEADER_SIZE;
	arena->size = pool_arena_size(space->pool) - ARENA_HEADER_SIZE;
	arena->modules = (const struct agent_modules *)install_module_table(space);
	arena->budget = (int64_t *)space->budget;
	if (space->counting)
		arena_view_format(view);
	return view;
}

static struct arena_view *take_arena(struct injection *injection)
{
	const struct tracee *thread = injection->thread;
	GPtrArray *spare = thread->space->spare_arenas;
	if (!spare->len)
		return injection_possible(injection) ? map_arena(injection) : NULL;
	struct arena_view *view = g_ptr_array_steal_index(spare, spare->len - 1);
	// The frames that it starts with were entered elsewhere, so no slot may speak for them.
	if (thread->borrows_memory && thread->space->counting)
		arena_view_wipe(view);
	return view;
}

void thread_equip(struct injection *injection, bool fresh)
{
	struct tracee *thread = injection->thread;
	struct space *space = thread->space;
	bool counting = space->pool && space->counting;
	thread->view = space->pool ? take_arena(injection) : NULL;
	uint64_t timer = thread->borrows_memory ? 0 : clock_start(injection, fresh);
	injection_finish(injection);

	struct user_regs_struct regs;
	if ((!counting && !timer) || !tracee_get_regs(thread, &regs))
		return;
	if (counting && thread->view) {
		regs.gs_base = (uint64_t)thread->view->arena->base;
	} else if (counting) {
		regs.gs_base = pool_void_base(space->pool);
		space->uncounted = "one of its threads could not be given memory to count in";
		space_missed_calls(space, space->uncounted);
	}
	if (timer)
		clock_start_by_itself(space, timer, &regs);
	tracee_set_regs(thread, &regs);
}

void thread_finish(struct tracee *thread)
{
	struct session *session = thread->session;
	struct space *space = thread->space;
	sample_ring(thread);
	clock_close(thread);
	g_hash_table_remove(session->threads, GINT_TO_POINTER(thread->tid));
	if (thread->view) {
		bool last = space->threads->len == 1;
		const struct arena *arena = thread->view->arena;
		bool small = arena->used - arena->root <= REUSED_CONTEXTS_SIZE;
		g_autoptr(GArray) costs = ARRAY_NEW(struct cost);
		harvest_calls(thread, costs, small && !last);
		recording_add_calls(session->recording, costs);
		if (!small && !last && space->counting)
			arena_view_wipe(thread->view);
		thread->view->arena->mark_sp = 0;
		g_ptr_array_add(space->spare_arenas, thread->view);
	}
	if (space && g_ptr_array_remove_fast(space->threads, thread) && !space->threads->len)
		space_free(space);
	g_free(thread);
}
