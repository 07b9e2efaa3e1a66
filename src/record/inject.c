#include "record/inject.h"

#include "patch/agent_code.h"
#include "record/clock.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

enum {
	RED_ZONE = 128,
	ARGUMENT_SIZE = 64,
	TRAMPOLINE_SIZE = 64,
};

// What the trampoline pops if it is left to run on. See `injected` in agent/hooks.S.
struct rescue {
	uint64_t mask, rax, rdi, rsi, rdx, r10, r8, r9, rcx, r11, flags, rip;
};

long session_ptrace_options(const struct session *session)
{
	return PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
	       PTRACE_O_TRACESYSGOOD | (session->options->command ? PTRACE_O_EXITKILL : 0);
}

void trampoline_install(struct space *space, uint64_t vdso_end)
{
	const struct agent_exports *exports = agent_exports();
	const struct binary *vdso = binaries_vdso(space->session->binaries);
	// The end of its last page is padding, or else section headers, which no loader reads.
	if (vdso && memory_write(space, vdso_end - TRAMPOLINE_SIZE, agent_code + exports->syscall,
				 exports->syscall_end - exports->syscall))
		space->trampoline = vdso_end - TRAMPOLINE_SIZE;
}

void trampoline_remove(struct space *space)
{
	if (!space->trampoline)
		return;
	const struct elf_file *vdso = binaries_vdso(space->session->binaries)->file;
	uint8_t original[TRAMPOLINE_SIZE] = {0};
	size_t at = ((vdso->size + 4095) & ~(size_t)4095) - TRAMPOLINE_SIZE;
	for (size_t i = 0; at + i < vdso->size; i++)
		original[i] = vdso->data[at + i];
	memory_write(space, space->trampoline, original, sizeof(original));
	space->trampoline = 0;
}

bool injection_possible(struct injection *injection)
{
	struct tracee *thread = injection->thread;
	struct proc_status *status = &injection->status;
	if (injection->failed || status->state)
		return !injection->failed;
	injection->failed = !thread->space->trampoline || !proc_status(thread->tid, status);
	if (!injection->failed && (status->seccomp_filters > thread->session->seccomp_filters ||
				   status->seccomp_mode == 1)) {
		// Only root may. The thread runs none of its own code until the filter is back.
		long options = session_ptrace_options(thread->session) | PTRACE_O_SUSPEND_SECCOMP;
		injection->suspended_seccomp =
			ptrace(PTRACE_SETOPTIONS, thread->tid, 0, options) == 0;
		injection->failed = !injection->suspended_seccomp;
	}
	return !injection->failed;
}

static bool start(struct injection *injection)
{
	if (injection->started || !injection_possible(injection))
		return !injection->failed;
	struct tracee *thread = injection->thread;
	const struct user_regs_struct *regs = &injection->regs;
	if (!tracee_get_regs(thread, &injection->regs)) {
		injection->failed = true;
		return false;
	}
	injection->mask = tracee_get_mask(thread);
	struct rescue rescue = {injection->mask, regs->rax, regs->rdi,	  regs->rsi,
				regs->rdx,	 regs->r10, regs->r8,	  regs->r9,
				regs->rcx,	 regs->r11, regs->eflags, regs->rip};
	if (will_restart(regs)) {
		rescue.rax =
			-regs->rax == ERESTART_RESTARTBLOCK ? SYS_restart_syscall : regs->orig_rax;
		rescue.rip -= 2;
	}
	injection->stack = regs->rsp - RED_ZONE - sizeof(rescue);
	// A program that we started dies with us, and needs no rescue.
	injection->started = thread->session->options->command ||
			     memory_write(thread->space, injection->stack, &rescue, sizeof(rescue));
	injection->failed = !injection->started;
	return injection->started;
}

uint64_t injection_argument(struct injection *injection, const void *data, size_t size)
{
	if (!start(injection))
		return 0;
	uint64_t address = injection->stack - ARGUMENT_SIZE;
	return memory_write(injection->thread->space, address, data, size) ? address : 0;
}

// Runs until the stop that `request` brings, and swallows the clocks' signals on the way.
static bool run(struct injection *injection, int request)
{
	struct tracee *thread = injection->thread;
	int signal = 0;
	int wanted = request == PTRACE_SYSCALL ? SYSCALL_STOP : SIGTRAP;
	while ((signal = tracee_run(thread, request, signal)) != wanted) {
		siginfo_t info;
		if (signal != CLOCK_SIGNAL || !tracee_get_signal(thread, &info))
			return false;
		if (clock_sent(&info))
			signal = 0;
		else // A signal that is delivered while it is blocked goes back on the queue.
			tracee_set_mask(thread, tracee_get_mask(thread) | SIGNAL_BIT(CLOCK_SIGNAL));
	}
	return true;
}

int64_t injection_call(struct injection *injection, long number, const uint64_t args[6])
{
	bool first = !injection->masked;
	if (!start(injection))
		return -EPERM;
	struct tracee *thread = injection->thread;
	struct user_regs_struct regs = injection->regs;
	regs.rip = thread->space->trampoline;
	regs.rsp = injection->stack;
	regs.orig_rax = -1;
	regs.rax = number;
	regs.rdi = args[0];
	regs.rsi = args[1];
	regs.rdx = args[2];
	regs.r10 = args[3];
	regs.r8 = args[4];
	regs.r9 = args[5];
	injection->failed = !tracee_set_regs(thread, &regs);
	// A step takes one stop where a traced call takes two. But its trap would kill a process
	// that outlives us, and would disturb one that ignores SIGTRAP or has one pending.
	const struct proc_status *status = &injection->status;
	bool step = thread->session->options->command &&
		    !((status->ignored | status->pending) & SIGNAL_BIT(SIGTRAP));
	if (first)
		tracee_set_mask(thread,
				~(SIGNAL_BIT(CLOCK_SIGNAL) | (step ? SIGNAL_BIT(SIGTRAP) : 0)));
	injection->masked = true;
	for (int stops = step ? 1 : 2; stops; stops--)
		injection->failed |= !run(injection, step ? PTRACE_SINGLESTEP : PTRACE_SYSCALL);
	injection->failed |= !tracee_get_regs(thread, &regs);
	return injection->failed ? -ESRCH : (int64_t)regs.rax;
}

void injection_finish(struct injection *injection)
{
	struct tracee *thread = injection->thread;
	if (injection->masked) {
		tracee_set_mask(thread, injection->mask);
		// Only on its way through the signal code does the kernel restart a system call,
		// and a pending interrupt sends it that way.
		if (will_restart(&injection->regs))
			ptrace(PTRACE_INTERRUPT, thread->tid, 0, 0);
		tracee_set_regs(thread, &injection->regs);
	}
	if (injection->suspended_seccomp)
		ptrace(PTRACE_SETOPTIONS, thread->tid, 0, session_ptrace_options(thread->session));
	*injection = injection_for(thread);
}
