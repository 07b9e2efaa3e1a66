#include "record/supervisor.h"

#include "record/attach.h"
#include "record/clock.h"
#include "record/install.h"
#include "record/relay.h"
#include "record/release.h"
#include "record/restart.h"
#include "record/sampler.h"
#include "record/signals.h"
#include "record/thread.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct space *supervisor_new_space(struct session *session, pid_t tid)
{
	struct space *space = space_new(session, tid);
	char text[4096];
	proc_read(tid, "cmdline", text, sizeof(text));
	space->command = g_path_get_basename(text);
	proc_read(tid, "exe", text, EI_NIDENT);
	space->narrow = g_str_has_prefix(text, ELFMAG) && text[EI_CLASS] == ELFCLASS32;
	return space;
}

void supervisor_set_up(struct space *space)
{
	struct tracee *first = space->threads->pdata[0];
	struct maps maps;
	maps_read(&maps, first->tid);
	install_survey(space, &maps, first->tid);
	if (!space->modules->len && !tracee_was_killed(first))
		space_note(space, "could not be read, as it is set-user-ID or not readable");
	attach_inspect(space, &maps);
	struct injection injection = injection_for(first);
	install_agent(&injection, &maps);
	if (!space->session->options->command)
		clock_set_ignored(&injection, true);
	thread_equip(&injection, space->session->options->command);
	for (guint i = 1; i < space->threads->len; i++) {
		struct injection other = injection_for(space->threads->pdata[i]);
		thread_equip(&other, false);
	}
	install_modules(&injection, &maps);
	injection_finish(&injection);
	maps_clear(&maps);
}

static void follow_modules(struct tracee *thread)
{
	if (!install_follow_loader(thread)) {
		space_missed_calls(thread->space, thread->space->uncounted);
		space_note(thread->space,
			   "was recorded only until it loaded a library that uses the GS register");
		space_park(thread->space, release_space);
	}
}

void supervisor_follow_loader(struct tracee *thread)
{
	thread->loader_called = thread->space->loading = false;
	for (guint i = 0; i < thread->space->threads->len; i++)
		sample_ring(thread->space->threads->pdata[i]);
	follow_modules(thread);
}

static void on_exec(struct tracee *leader)
{
	struct session *session = leader->session;
	pid_t pid = leader->tid;
	unsigned long former = pid;
	ptrace(PTRACE_GETEVENTMSG, pid, 0, &former);
	struct tracee *caller = g_hash_table_lookup(session->threads, GINT_TO_POINTER(former));
	if (caller && caller != leader)
		thread_finish(caller);
	thread_finish(leader);

	struct tracee *thread = thread_new(session, supervisor_new_space(session, pid), pid, pid);
	struct space *space = thread->space;
	thread_read_name(thread);
	// The stop is inside execve, which has yet to set its result.
	if (tracee_run(thread, PTRACE_SYSCALL, 0) != SYSCALL_STOP)
		return;
	if (session->ending) {
		space_park(space, release_space);
		tracee_resume(thread, 0);
		return;
	}
	supervisor_set_up(space);
	if (!session->root_ran)
		session->start = session->now = monotonic_now();
	session->root_ran = true;
	// The loader tells of a program's first libraries only after it has run their resolvers. To
	// count those too, its system calls are watched instead.
	ARRAY_EACH(const struct loaded, module, space->modules)
		space->loading |= module->executable && space->counting &&
				  space->loader_hook.address &&
				  binaries_may_follow(session->binaries, module->binary);
	tracee_resume(thread, 0);
}

static uint64_t clone_flags(const struct tracee *parent, int event, pid_t child)
{
	struct user_regs_struct regs;
	uint64_t flags = event == PTRACE_EVENT_VFORK ? CLONE_VM | CLONE_VFORK : 0;
	if (parent->space->narrow || !tracee_get_regs(parent, &regs))
		return tgkill(parent->pid, child, 0) == 0 ? CLONE_VM | CLONE_THREAD : flags;
	if (regs.orig_rax == SYS_clone)
		return regs.rdi;
	if (regs.orig_rax == SYS_clone3)
		memory_read(parent->space, regs.rdi, &flags, sizeof(flags));
	return flags;
}

static void adopt(struct tracee *parent, pid_t tid, uint64_t flags, bool unwanted)
{
	struct session *session = parent->session;
	gpointer stop = NULL;
	bool early =
		g_hash_table_steal_extended(session->strays, GINT_TO_POINTER(tid), NULL, &stop);
	if (!early && kill(tid, 0) != 0 && errno == ESRCH)
		return; // It was killed, and we have reaped it.
	struct space *space = flags & CLONE_VM ? parent->space : space_fork(parent->space, tid);
	struct tracee *child =
		thread_new(session, space, tid, flags & CLONE_THREAD ? parent->pid : tid);
	child->borrows_memory = flags & CLONE_VM && flags & CLONE_VFORK;
	memcpy(child->name, parent->name, sizeof(child->name));
	int status = GPOINTER_TO_INT(stop);
	if (unwanted && (early || tracee_wait(child, &status)))
		release_child(child);
	else if (early)
		g_array_prepend_vals(session->events, &(struct event){tid, status}, 1);
}

static void on_clone(struct tracee *parent, int event)
{
	unsigned long tid = 0;
	if (ptrace(PTRACE_GETEVENTMSG, parent->tid, 0, &tid) != 0)
		return;
	uint64_t flags = clone_flags(parent, event, (pid_t)tid);
	// A parent that may trace its child waits until we have let go of that.
	bool unwanted = parent->space->traces_children && !(flags & CLONE_THREAD);
	adopt(parent, (pid_t)tid, flags, unwanted);
	tracee_resume(parent, 0);
}

// A stop that we asked for, a new thread's first, or a group stop.
static void on_stop(struct tracee *thread, int signal)
{
	struct space *space = thread->space;
	struct user_regs_struct regs;
	thread->group_stopped = signal != SIGTRAP;
	if (thread->state == THREAD_NEW) {
		struct injection injection = injection_for(thread);
		if (space->running) // Otherwise we are attaching, and it is set up with the rest.
			thread_equip(&injection, true);
		thread->state = THREAD_RUNNING;
		thread->stop_again = thread->group_stopped;
		thread->group_stopped = false;
	} else if (space && !thread->group_stopped && tracee_get_regs(thread, &regs)) {
		if (thread->loader_called)
			supervisor_follow_loader(thread);
		restart_interrupted(thread, &regs, 0);
	}
	if (space && space->when_parked && !thread->borrows_memory) {
		thread->state = THREAD_PARKED;
	} else if (thread->group_stopped) {
		ptrace(PTRACE_LISTEN, thread->tid, 0, 0);
		relay_program_stopped(thread, signal);
	} else {
		tracee_resume(thread, 0);
	}
}

static void on_syscall(struct tracee *thread)
{
	struct user_regs_struct regs;
	if (!tracee_get_regs(thread, &regs))
		return;
	if (thread->restart.state != RESTART_NONE)
		restart_at_syscall(thread, &regs);
	else if (thread->fault.address)
		signal_at_syscall(thread, &regs);
	// The loader closes each library once it has mapped all of it.
	else if (thread->space->loading && regs.orig_rax == SYS_close && !regs.rax)
		follow_modules(thread);
	tracee_resume(thread, 0);
}

static void on_end(struct session *session, struct tracee *thread, struct event event)
{
	if (event.tid == session->root) {
		session->root_ended = true;
		session->root_status = WIFEXITED(event.status) ? WEXITSTATUS(event.status)
							       : 128 + WTERMSIG(event.status);
	}
	g_hash_table_remove(session->strays, GINT_TO_POINTER(event.tid));
	if (thread)
		thread_finish(thread);
}

void supervisor_handle(struct session *session, struct event event)
{
	struct tracee *thread = g_hash_table_lookup(session->threads, GINT_TO_POINTER(event.tid));
	int signal = WSTOPSIG(event.status), kind = event.status >> 16;
	if (!WIFSTOPPED(event.status)) {
		on_end(session, thread, event);
	} else if (kind == PTRACE_EVENT_EXEC) {
		// We may have written the leader off, if it ended before the thread that did this.
		on_exec(thread ? thread : thread_new(session, NULL, event.tid, event.tid));
	} else if (!thread) {
		g_hash_table_insert(session->strays, GINT_TO_POINTER(event.tid),
				    GINT_TO_POINTER(event.status));
	} else if (kind == PTRACE_EVENT_STOP) {
		on_stop(thread, signal);
	} else if (kind) {
		on_clone(thread, kind);
	} else if (signal == SYSCALL_STOP) {
		on_syscall(thread);
	} else {
		relay_program_signalled(thread, signal);
		signal_arrived(thread, signal);
	}
}
