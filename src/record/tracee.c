#include "record/tracee.h"

#include "patch/agent_code.h"
#include "record/clock.h"
#include "record/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

bool tracee_next_event(struct session *session, struct event *event)
{
	if (session->events->len) {
		*event = *ARRAY_AT(struct event, session->events, 0);
		g_array_remove_index(session->events, 0);
		return true;
	}
	// A thread's last name and its CPU time can be read only until it is reaped.
	siginfo_t info = {0};
	if (waitid(P_ALL, 0, &info, __WALL | WEXITED | WNOHANG | WNOWAIT) != 0 || !info.si_pid)
		return false;
	struct tracee *thread = g_hash_table_lookup(session->threads, GINT_TO_POINTER(info.si_pid));
	if (thread && info.si_code != CLD_TRAPPED) {
		thread_read_name(thread);
		clock_settle(thread);
	}
	event->tid = waitpid(info.si_pid, &event->status, __WALL | WNOHANG);
	return event->tid > 0;
}

// Waiting for one id alone could hang: a leader's end is held back until its threads are reaped.
bool tracee_wait(struct tracee *thread, int *status)
{
	GArray *events = thread->session->events;
	ARRAY_EACH(struct event, event, events)
		if (event->tid == thread->tid)
			return false;
	for (;;) {
		struct event event;
		event.tid = waitpid(-1, &event.status, __WALL);
		if (event.tid < 0 && errno != EINTR)
			return false;
		// An exec by another thread takes over the leader's id.
		if (event.tid == thread->tid && WIFSTOPPED(event.status) &&
		    event.status >> 16 != PTRACE_EVENT_EXEC) {
			*status = event.status;
			return true;
		}
		if (event.tid > 0)
			g_array_append_val(events, event);
		if (event.tid == thread->tid)
			return false;
	}
}

bool tracee_answer_loader(struct tracee *thread)
{
	struct user_regs_struct regs;
	if (!thread->space || !thread->space->home || !tracee_get_regs(thread, &regs) ||
	    regs.rip != thread->space->home + agent_exports()->notified || regs.rax)
		return false;
	// Returning for it leaves the thread in the loader, should we have to let go at once.
	struct {
		uint64_t r11, rdi, rsi, rcx, rax, rip;
	} saved;
	regs.rax = 1;
	if (memory_read(thread->space, regs.rsp, &saved, sizeof(saved))) {
		regs.r11 = saved.r11;
		regs.rdi = saved.rdi;
		regs.rsi = saved.rsi;
		regs.rcx = saved.rcx;
		regs.rax = saved.rax;
		regs.rip = saved.rip;
		regs.rsp += sizeof(saved);
	}
	return tracee_set_regs(thread, &regs);
}

int tracee_run(struct tracee *thread, int request, int signal)
{
	for (int status;; signal = 0) {
		if (ptrace(request, thread->tid, 0, (long)signal) != 0 ||
		    !tracee_wait(thread, &status))
			return 0;
		if (status >> 16 == PTRACE_EVENT_STOP)
			thread->stop_again = true;
		else if (WSTOPSIG(status) != SIGSTOP)
			return WSTOPSIG(status);
		else if (tracee_answer_loader(thread))
			thread->loader_called = true;
		else
			thread->held_sigstop = true;
	}
}

void tracee_resume(struct tracee *thread, int signal)
{
	const struct space *space = thread->space;
	if (thread->held_sigstop)
		tgkill(thread->pid, thread->tid, SIGSTOP);
	// Any stop cancels a pending interrupt, so it is asked for anew each time.
	if (thread->stop_again || (space && space->when_parked && !thread->borrows_memory))
		ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
	thread->held_sigstop = thread->stop_again = false;
	thread->state = THREAD_RUNNING;
	thread->delivered = signal;
	bool watch = thread->restart.state != RESTART_NONE || thread->fault.address ||
		     (space && space->loading);
	ptrace(watch ? PTRACE_SYSCALL : PTRACE_CONT, thread->tid, 0, (long)signal);
}

bool tracee_get_regs(const struct tracee *thread, struct user_regs_struct *regs)
{
	return ptrace(PTRACE_GETREGS, thread->tid, 0, regs) == 0;
}

bool tracee_was_killed(const struct tracee *thread)
{
	struct user_regs_struct regs;
	return !tracee_get_regs(thread, &regs);
}

bool tracee_set_regs(const struct tracee *thread, const struct user_regs_struct *regs)
{
	return ptrace(PTRACE_SETREGS, thread->tid, 0, regs) == 0;
}

bool tracee_get_signal(const struct tracee *thread, siginfo_t *info)
{
	return ptrace(PTRACE_GETSIGINFO, thread->tid, 0, info) == 0;
}

uint64_t tracee_get_mask(const struct tracee *thread)
{
	uint64_t mask = 0;
	ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(mask), &mask);
	return mask;
}

void tracee_set_mask(const struct tracee *thread, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(mask), &mask);
}

bool memory_read(const struct space *space, uint64_t address, void *data, size_t size)
{
	return pread(space->memory, data, size, (off_t)address) == (ssize_t)size;
}

bool memory_write(const struct space *space, uint64_t address, const void *data, size_t size)
{
	return pwrite(space->memory, data, size, (off_t)address) == (ssize_t)size;
}

int proc_open(pid_t tid, const char *name, int flags)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
	return open(path, flags | O_CLOEXEC);
}

bool proc_read(pid_t tid, const char *name, char *text, size_t size)
{
	int fd = proc_open(tid, name, O_RDONLY);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
	if (fd >= 0)
		close(fd);
	text[MAX(length, 0)] = '\0';
	return length > 0;
}

// The last number on the line that starts with `key`, or 0.
static uint64_t status_number(const char *text, const char *key, int base)
{
	const char *line = strstr(text, key);
	if (!line)
		return 0;
	const char *end = strchrnul(line + 1, '\n');
	const char *tab = memrchr(line, '\t', end - line);
	return tab ? strtoull(tab, NULL, base) : 0;
}

bool proc_status(pid_t tid, struct proc_status *status)
{
	char text[16384];
	const char *state =
		proc_read(tid, "status", text, sizeof(text)) ? strstr(text, "\nState:\t") : NULL;
	*status = (struct proc_status){
		.state = (char)(state ? state[strlen("\nState:\t")] : 'X'),
		.pid = (pid_t)status_number(text, "\nTgid:", 10),
		.tracer = (pid_t)status_number(text, "\nTracerPid:", 10),
		.own_tid = (pid_t)status_number(text, "\nNSpid:", 10),
		.seccomp_mode = (int)status_number(text, "\nSeccomp:", 10),
		.seccomp_filters = (int)status_number(text, "\nSeccomp_filters:", 10),
		.pending =
			status_number(text, "\nSigPnd:", 16) | status_number(text, "\nShdPnd:", 16),
		.ignored = status_number(text, "\nSigIgn:", 16),
		.caught = status_number(text, "\nSigCgt:", 16),
		.sleeps = status_number(text, "\nvoluntary_ctxt_switches:", 10),
	};
	if (!status->own_tid)
		status->own_tid = tid;
	return state;
}
