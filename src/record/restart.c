#include "record/restart.h"

#include "record/tracee.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// The calls that signal(7) lists as failing with EINTR even when no handler has run.
static const struct wait {
	long number;
	enum {
		NO_TIMEOUT,
		MILLISECONDS,
		TIMESPEC,
		RECEIVE_TIMEOUT,
		SEND_TIMEOUT
	} timeout;
	unsigned argument; // That holds it.
	int timed_out;	   // The result then.
} waits[] = {
	{SYS_epoll_wait, MILLISECONDS, 3, 0},
	{SYS_epoll_pwait, MILLISECONDS, 3, 0},
	{SYS_epoll_pwait2, TIMESPEC, 3, 0},
	{SYS_rt_sigtimedwait, TIMESPEC, 2, -EAGAIN},
	{SYS_semop, NO_TIMEOUT},
	{SYS_semtimedop, TIMESPEC, 3, -EAGAIN},
	{SYS_io_getevents, TIMESPEC, 4, 0},
	{SYS_io_uring_enter, NO_TIMEOUT},
	{SYS_accept, RECEIVE_TIMEOUT, 0, -EAGAIN},
	{SYS_accept4, RECEIVE_TIMEOUT, 0, -EAGAIN},
	{SYS_read, RECEIVE_TIMEOUT, 0, -EAGAIN},
	{SYS_readv, RECEIVE_TIMEOUT, 0, -EAGAIN},
	{SYS_recvfrom, RECEIVE_TIMEOUT, 0, -EAGAIN},
	{SYS_recvmsg, RECEIVE_TIMEOUT, 0, -EAGAIN},
	{SYS_recvmmsg, RECEIVE_TIMEOUT, 0, -EAGAIN},
	{SYS_connect, SEND_TIMEOUT, 0, -EINPROGRESS},
	{SYS_write, SEND_TIMEOUT, 0, -EAGAIN},
	{SYS_writev, SEND_TIMEOUT, 0, -EAGAIN},
	{SYS_sendto, SEND_TIMEOUT, 0, -EAGAIN},
	{SYS_sendmsg, SEND_TIMEOUT, 0, -EAGAIN},
};

static const struct wait *find_wait(long number)
{
	for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
		if (waits[i].number == number)
			return &waits[i];
	return NULL;
}

static int64_t socket_timeout(const struct tracee *thread, int fd, int option)
{
	struct timeval timeout = {0};
	socklen_t size = sizeof(timeout);
	int process = (int)syscall(SYS_pidfd_open, thread->pid, 0);
	int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
	if (copy >= 0) {
		getsockopt(copy, SOL_SOCKET, option, &timeout, &size);
		close(copy);
	}
	if (process >= 0)
		close(process);
	return MIN(timeout.tv_sec, INT32_MAX) * SECOND + timeout.tv_usec * 1000;
}

// In nanoseconds; 0 or less if there is none.
static int64_t timeout_of(const struct tracee *thread, const struct wait *wait,
			  const struct user_regs_struct *regs)
{
	const uint64_t arguments[] = {regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8};
	uint64_t argument = arguments[wait->argument];
	struct timespec time;
	switch (wait->timeout) {
	case MILLISECONDS:
		return (int)argument * MILLISECOND;
	case TIMESPEC:
		if (!argument || !memory_read(thread->space, argument, &time, sizeof(time)))
			return 0;
		return CLAMP(time.tv_sec, 0, INT32_MAX) * SECOND + time.tv_nsec % SECOND;
	case RECEIVE_TIMEOUT:
		return socket_timeout(thread, (int)argument, SO_RCVTIMEO);
	case SEND_TIMEOUT:
		return socket_timeout(thread, (int)argument, SO_SNDTIMEO);
	default:
		return 0;
	}
}

void restart_saw_asleep(struct tracee *thread, long number)
{
	const struct wait *wait = find_wait(number);
	struct proc_status status;
	if (wait && wait->timeout != NO_TIMEOUT && number != SYS_read && number != SYS_write &&
	    proc_status(thread->tid, &status) && status.sleeps != thread->asleep_after) {
		thread->asleep_after = status.sleeps;
		thread->asleep_since = monotonic_now();
	}
}

// The kernel turns this result back into EINTR if a handler does run.
static void go_on(struct tracee *thread, struct user_regs_struct regs)
{
	regs.rax = -ERESTARTNOHAND;
	tracee_set_regs(thread, &regs);
	thread->restart.state = RESTART_ENTERING;
}

static void restart_wait(struct tracee *thread, const struct wait *wait,
			 const struct user_regs_struct *regs)
{
	// The call starts over, so it is for us to end it on time. If the stop that it is in now is
	// its only sleep since it was seen asleep, its time has run since then.
	int64_t timeout = timeout_of(thread, wait, regs), began = thread->session->now;
	struct proc_status status;
	if (timeout > 0 && proc_status(thread->tid, &status) && thread->asleep_since &&
	    status.sleeps == thread->asleep_after + 1)
		began = thread->asleep_since;
	thread->restart =
		(struct restart){.regs = *regs, .deadline = timeout > 0 ? began + timeout : 0};
	go_on(thread, *regs);
}

static bool is_short_transfer(const struct user_regs_struct *regs)
{
	bool whole = regs->orig_rax == SYS_write || regs->orig_rax == SYS_sendto ||
		     (regs->orig_rax == SYS_recvfrom &&
		      (regs->r10 & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL);
	return whole && (int64_t)regs->rax > 0 && regs->rax < regs->rdx;
}

static bool is_ignored(const struct tracee *thread, int signal)
{
	uint64_t by_default = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) |
			      SIGNAL_BIT(SIGWINCH);
	struct proc_status status;
	return proc_status(thread->tid, &status) &&
	       SIGNAL_BIT(signal) & (status.ignored | (by_default & ~status.caught));
}

void restart_cancel(struct tracee *thread, struct user_regs_struct *regs)
{
	if (thread->restart.state == RESTART_ENTERING && thread->restart.continued) {
		*regs = thread->restart.regs;
		tracee_set_regs(thread, regs);
		thread->restart.state = RESTART_NONE;
	}
}

void restart_interrupted(struct tracee *thread, struct user_regs_struct *regs, int signal)
{
	if (thread->space->narrow)
		return;
	restart_cancel(thread, regs);
	const struct wait *wait = -regs->rax == EINTR ? find_wait((long)regs->orig_rax) : NULL;
	if (wait && (!signal || is_ignored(thread, signal))) {
		restart_wait(thread, wait, regs);
	} else if (is_short_transfer(regs) && signal != SIGPIPE && signal != SIGXFSZ &&
		   (!signal ||
		    is_ignored(thread, signal))) { // A failing write raises those two itself.
		thread->restart = (struct restart){.regs = *regs, .continued = true};
		struct user_regs_struct rest = *regs;
		rest.rsi += regs->rax;
		rest.rdx -= regs->rax;
		go_on(thread, rest);
	}
}

void restart_at_syscall(struct tracee *thread, struct user_regs_struct *regs)
{
	struct restart *restart = &thread->restart;
	if (restart->state == RESTART_ENTERING) {
		bool same = regs->orig_rax == restart->regs.orig_rax &&
			    regs->rip == restart->regs.rip && regs->rsp == restart->regs.rsp;
		restart->state = same ? RESTART_INSIDE : RESTART_NONE;
		restart_check_deadline(thread);
		return;
	}
	restart->state = RESTART_NONE;
	if (restart->continued) {
		restart->regs.rax += MAX((int64_t)regs->rax, 0);
		tracee_set_regs(thread, &restart->regs);
	} else if (-regs->rax == EINTR && restart->deadline &&
		   thread->session->now >= restart->deadline) {
		regs->rax = find_wait((long)regs->orig_rax)->timed_out;
		tracee_set_regs(thread, regs);
	} else if (-regs->rax == EINTR) {
		go_on(thread, *regs);
		thread->stop_again = true; // Another thread may have taken the signal.
	}
}

void restart_check_deadline(struct tracee *thread)
{
	struct session *session = thread->session;
	const struct restart *restart = &thread->restart;
	if (restart->state != RESTART_INSIDE || !restart->deadline)
		return;
	if (session->now < restart->deadline)
		session->restart_deadline = MIN(session->restart_deadline, restart->deadline);
	else
		ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
}
