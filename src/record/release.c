#include "record/release.h"

#include "record/clock.h"
#include "record/install.h"
#include "record/restart.h"
#include "record/sampler.h"
#include "record/thread.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>

void space_park(struct space *space, void (*then)(struct space *space))
{
	space->when_parked = then;
	for (guint i = 0; i < space->threads->len; i++) {
		const struct tracee *thread = space->threads->pdata[i];
		// A child of vfork must run on, as its parent cannot stop until it is gone.
		if (thread->state == THREAD_RUNNING && !thread->borrows_memory)
			ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
	}
}

void space_check_parked(struct space *space)
{
	if (!space->when_parked)
		return;
	struct tracee *leader = NULL;
	for (guint i = 0; i < space->threads->len; i++) {
		struct tracee *thread = space->threads->pdata[i];
		if (thread->state == THREAD_PARKED)
			continue;
		if (leader || thread->tid != thread->pid || space->threads->len == 1)
			return;
		leader = thread;
	}
	// A leader that has called pthread_exit never stops again.
	struct proc_status status;
	if (leader && (!proc_status(leader->tid, &status) || status.state != 'Z'))
		return;
	if (leader)
		thread_finish(leader);
	g_steal_pointer (&space->when_parked)(space);
}

bool space_nudge(struct space *space, bool (*in_the_way)(struct tracee *thread),
		 void (*then)(struct space *space))
{
	enum {
		NUDGE_LIMIT = 1000
	};
	bool nudged = false;
	for (guint i = 0; i < space->threads->len && space->nudges < NUDGE_LIMIT; i++) {
		struct tracee *thread = space->threads->pdata[i];
		if (!thread->group_stopped && in_the_way(thread)) {
			tracee_resume(thread, 0);
			nudged = true;
		}
	}
	space->nudges = nudged ? space->nudges + 1 : 0;
	if (nudged) {
		g_usleep(50 + space->nudges);
		space_park(space, then);
	}
	return nudged;
}

static bool is_counting(struct tracee *thread)
{
	struct user_regs_struct regs;
	return tracee_get_regs(thread, &regs) && ((!space_original_pc(thread->space, regs.rip) &&
						   !space_module_at(thread->space, regs.rip)) ||
						  space_trap_target(thread->space, regs.rip - 1) ||
						  (thread->fault.address && !will_restart(&regs)));
}

// From a copy it can go on in the original, which is about to be put back. From anywhere else in
// the stubs it has to finish there.
static void leave_stubs(struct tracee *thread)
{
	struct user_regs_struct regs;
	if (!tracee_get_regs(thread, &regs))
		return;
	restart_cancel(thread, &regs);
	thread->space->may_return_to_stub |=
		thread->fault.address && thread->fault.address == thread->fault.copy;
	uint64_t original = space_original_pc(thread->space, regs.rip);
	if (original || space_module_at(thread->space, regs.rip))
		regs.rip = original ? original : space_window_start(thread->space, regs.rip);
	else
		thread->space->may_return_to_stub = true;
	tracee_set_regs(thread, &regs);
}

static void clear_gs(const struct tracee *thread)
{
	struct user_regs_struct regs;
	if (thread->space->counting && !thread->space->may_return_to_stub &&
	    tracee_get_regs(thread, &regs)) {
		regs.gs_base = 0;
		tracee_set_regs(thread, &regs);
	}
}

static void unmap_arena(struct injection *injection, const struct arena_view *view)
{
	const struct arena *arena = view->arena;
	for (uint32_t i = 0; i < MIN(arena->retired_count, G_N_ELEMENTS(arena->retired)); i++)
		INJECT(injection, SYS_munmap, arena->retired[i].start, arena->retired[i].size);
	INJECT(injection, SYS_munmap, (uint64_t)arena->base - ARENA_HEADER_SIZE,
	       ARENA_HEADER_SIZE + (uint64_t)arena->size);
}

static void stop_clocks(struct tracee *thread)
{
	struct injection injection = injection_for(thread);
	sample_ring(thread);
	clock_close(thread);
	if (thread->view)
		clock_delete_timer(&injection, thread->view);
	INJECT(&injection, SYS_getpid); // Any call swallows a signal of ours that is pending.
	injection_finish(&injection);
	// A thread that can make no call for us has only the fine clock, whose last signal may be
	// pending. It is let run as far as that.
	struct proc_status status;
	while (!thread->timer_period && proc_status(thread->tid, &status) &&
	       status.pending & SIGNAL_BIT(CLOCK_SIGNAL)) {
		uint64_t mask = tracee_get_mask(thread);
		tracee_set_mask(thread, ~SIGNAL_BIT(CLOCK_SIGNAL));
		if (!tracee_run(thread, PTRACE_CONT, 0))
			return;
		tracee_set_mask(thread, mask);
	}
}

static void clean_up(struct tracee *thread)
{
	struct space *space = thread->space;
	struct injection injection = injection_for(thread);
	for (guint i = 0; i < space->spare_arenas->len; i++)
		clock_delete_timer(&injection, space->spare_arenas->pdata[i]);
	if (space->ignores_clock)
		clock_set_ignored(&injection, false);
	if (!space->may_return_to_stub) {
		for (guint i = 0; i < space_arena_count(space); i++)
			if (space_arena(space, i))
				unmap_arena(&injection, space_arena(space, i));
		install_unmap(&injection);
	}
	injection_finish(&injection);
}

// Without root, a thread that has since put itself under seccomp cannot delete its timer, whose
// signal would kill it once we are gone. It has to stay with us.
static bool can_be_released(struct space *space)
{
	for (guint i = 0; i < space->threads->len; i++) {
		struct tracee *thread = space->threads->pdata[i];
		struct injection injection = injection_for(thread);
		bool stuck = !injection_possible(&injection) && injection.status.state == 't' &&
			     thread->timer_period && !space->ignores_clock;
		injection_finish(&injection);
		if (stuck)
			return false;
	}
	return true;
}

void release_space(struct space *space)
{
	GPtrArray *threads = space->threads;
	if (!can_be_released(space)) {
		space_note(
			space,
			"was recorded to its end, as its seccomp filter kept us from letting go");
		space_resume(space);
		return;
	}
	if (space_nudge(space, is_counting, release_space))
		return;
	for (guint i = 0; i < threads->len; i++)
		leave_stubs(threads->pdata[i]);
	install_restore_code(space);
	for (guint i = 0; i < threads->len; i++) {
		clear_gs(threads->pdata[i]);
		stop_clocks(threads->pdata[i]);
	}
	clean_up(threads->pdata[0]);
	trampoline_remove(space);
	for (guint left = threads->len; left--;) {
		struct tracee *thread = threads->pdata[left];
		if (thread->held_sigstop)
			tgkill(thread->pid, thread->tid, SIGSTOP);
		ptrace(PTRACE_DETACH, thread->tid, 0, 0);
		thread_finish(thread);
	}
}

void space_resume(struct space *space)
{
	for (guint i = 0; i < space->threads->len; i++) {
		struct tracee *thread = space->threads->pdata[i];
		thread->stop_again |= thread->group_stopped;
		tracee_resume(thread, 0);
	}
}

void release_child(struct tracee *thread)
{
	struct space *space = thread->space;
	space_note(space, "uses ptrace itself, so the processes that it started were not recorded");
	if (space->threads->len == 1) {
		release_space(space);
		return;
	}
	// It shares its parent's code, stubs and all, until its exec.
	struct user_regs_struct regs;
	if (space->counting && tracee_get_regs(thread, &regs)) {
		regs.gs_base = pool_void_base(space->pool);
		tracee_set_regs(thread, &regs);
	}
	ptrace(PTRACE_DETACH, thread->tid, 0, 0);
	thread_finish(thread);
}

void release_for_leak_check(struct tracee *thread)
{
	struct space *space = thread->space;
	memory_write(space, space->leak_hook.address, space->leak_hook.original,
		     space->leak_hook.size);
	space_note(thread->space,
		   "was recorded until its leak check, which needs ptrace for itself");
	space_park(space, release_space);
}
