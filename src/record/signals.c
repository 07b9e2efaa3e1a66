#include "record/signals.h"

#include "patch/agent_code.h"
#include "record/clock.h"
#include "record/release.h"
#include "record/restart.h"
#include "record/sampler.h"
#include "record/supervisor.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

// A loop can lie wholly in a window, so stepping has to give up at some point.
enum {
	STEP_LIMIT = 200
};

static bool is_in_stubs(const struct space *space, uint64_t pc)
{
	if (space_original_pc(space, pc) != pc || space_trap_target(space, pc - 1))
		return true;
	// At a patched entry, a tail call's mark has yet to be read.
	const struct loaded *module = space_module_at(space, pc);
	const uint8_t entry = MARK_FUNCTION | MARK_WINDOW;
	return module && module->image &&
	       (module->binary->plan->marks[pc - module->start] & entry) == entry;
}

// Deals with a fault or a trap that our own code caused. False if it is not one.
static bool handle_own_fault(struct tracee *thread, const siginfo_t *info,
			     struct user_regs_struct *regs)
{
	struct space *space = thread->space;
	uint64_t agent = space_agent_at(space, regs->rip), stub;
	if (info->si_signo == SIGTRAP && info->si_code != SI_KERNEL)
		return false;
	if (info->si_signo != SIGTRAP) {
		if (!agent || regs->rip != agent + agent_exports()->peek)
			return false;
		regs->rip = agent + agent_exports()->peeked;
		regs->rax = 0;
	} else if ((stub = space_trap_target(space, regs->rip - 1))) {
		regs->rip = stub;
	} else if (regs->rip - 1 == space->loader_hook.address) {
		memory_read(space, regs->rsp, &regs->rip, sizeof(regs->rip)); // It only returns.
		regs->rsp += sizeof(regs->rip);
		thread->loader_called = true;
	} else if (regs->rip - 1 == space->leak_hook.address) {
		regs->rip--;
		release_for_leak_check(thread);
	} else {
		return false;
	}
	tracee_set_regs(thread, regs);
	return true;
}

static bool is_on_agent_stack(const struct tracee *thread, uint64_t sp)
{
	const struct arena *arena = thread->view ? thread->view->arena : NULL;
	for (uint32_t i = 0; arena && i < MIN(arena->retired_count, G_N_ELEMENTS(arena->retired));
	     i++)
		if (sp - arena->retired[i].start < ARENA_HEADER_SIZE)
			return true;
	return arena && (uint64_t)arena->base - sp < ARENA_HEADER_SIZE;
}

// The agent's C code cannot be entered twice, and may take too long to step through. So signals are
// blocked until it leaves; one that is delivered while it is blocked goes back on the queue.
static void hold_signals(const struct tracee *thread, int signal)
{
	struct arena *arena = thread->view->arena;
	if (!arena->signals_held)
		arena->signal_mask = tracee_get_mask(thread);
	__atomic_store_n(&arena->signals_held, true, __ATOMIC_RELEASE);
	tracee_set_mask(thread, ~FAULT_SIGNALS | SIGNAL_BIT(signal));
}

// A fault or an int3 of the program's own, met while stepping, will come again when it is let run.
static bool put_off_fault(const struct tracee *thread, const siginfo_t *info,
			  struct user_regs_struct *regs)
{
	if (info->si_signo != SIGTRAP)
		return true;
	if (info->si_code != SI_KERNEL)
		return false;
	regs->rip--;
	return tracee_set_regs(thread, regs);
}

// Runs the thread until it is in the program's own code or on the agent's stack, and updates
// `regs`. False if it has ended.
static bool step_out_of_stubs(struct tracee *thread, struct user_regs_struct *regs)
{
	struct space *space = thread->space;
	uint64_t mask = tracee_get_mask(thread);
	tracee_set_mask(thread, ~FAULT_SIGNALS);
	bool stuck = false;
	for (int steps = 0, requeue = 0; !stuck && (requeue || is_in_stubs(space, regs->rip));
	     steps++) {
		siginfo_t info;
		if (!tracee_run(thread, PTRACE_SINGLESTEP, requeue) ||
		    !tracee_get_signal(thread, &info) || !tracee_get_regs(thread, regs))
			return false;
		// A signal that was sent, and is delivered while blocked, goes back on the queue.
		requeue = info.si_code <= 0 ? info.si_signo : 0;
		if (requeue)
			tracee_set_mask(thread, tracee_get_mask(thread) | SIGNAL_BIT(requeue));
		else if (!handle_own_fault(thread, &info, regs))
			stuck = put_off_fault(thread, &info, regs) ||
				is_on_agent_stack(thread, regs->rsp) ||
				(steps >= STEP_LIMIT && space_original_pc(space, regs->rip));
	}
	tracee_set_mask(thread, mask);
	return true;
}

// Watches for the handler's return to `shown`, which is to mean where the thread is now.
static void await_return(struct tracee *thread, uint64_t shown, const struct user_regs_struct *regs)
{
	thread->space->may_return_to_stub |=
		thread->fault.address && thread->fault.address == thread->fault.copy;
	thread->fault = (struct fault){shown, regs->rip, regs->rsp};
}

// The handler sees the fault at the instruction's own address, as do core dumps. If it returns
// there, the instruction has to run in its copy again. False if the fault is in our own code.
static bool show_fault_in_place(struct tracee *thread, siginfo_t *info,
				struct user_regs_struct *regs)
{
	uint64_t original = space_original_pc(thread->space, regs->rip);
	if (!original || original == regs->rip)
		return original;
	await_return(thread, original, regs);
	if ((uint64_t)info->si_addr == regs->rip)
		info->si_addr = (void *)original;
	regs->rip = original;
	tracee_set_regs(thread, regs);
	ptrace(PTRACE_SETSIGINFO, thread->tid, 0, info);
	return true;
}

void signal_at_syscall(struct tracee *thread, struct user_regs_struct *regs)
{
	struct fault *fault = &thread->fault;
	if ((int64_t)regs->orig_rax < 0 && regs->rsp == fault->sp) { // Out of rt_sigreturn.
		regs->rip = regs->rip == fault->address ? fault->copy
							: space_resume_pc(thread->space, regs->rip);
		tracee_set_regs(thread, regs);
		fault->address = 0;
	} else if (regs->rsp - fault->sp < 1 << 16 && regs->orig_rax != SYS_rt_sigreturn &&
		   ++fault->calls_above > 16) {
		// The handler has jumped out. If it saved its context, that may yet be resumed.
		thread->space->may_return_to_stub |= fault->address == fault->copy;
		fault->address = 0;
	}
}

// For a thread that is in the stubs. False if it has ended.
static bool make_way_for_handler(struct tracee *thread, siginfo_t *info,
				 struct user_regs_struct *regs)
{
	struct proc_status status;
	if (!proc_status(thread->tid, &status) || !(status.caught & SIGNAL_BIT(info->si_signo)))
		return true;
	// If we died in the middle of a step, its trap would kill a process that we have attached
	// to. There the handler runs where the thread is, which only a stack walk can tell.
	if (thread->session->options->command && !is_on_agent_stack(thread, regs->rsp)) {
		if (!step_out_of_stubs(thread, regs))
			return false;
		ptrace(PTRACE_SETSIGINFO, thread->tid, 0, info);
	}
	if (is_on_agent_stack(thread, regs->rsp))
		hold_signals(thread, info->si_signo);
	else if (space_original_pc(thread->space, regs->rip) != regs->rip)
		await_return(thread, regs->rip, regs);
	return true;
}

static void deliver(struct tracee *thread, siginfo_t *info, struct user_regs_struct *regs)
{
	int signal = info->si_signo;
	if (SIGNAL_BIT(signal) & FAULT_SIGNALS && info->si_code > 0) {
		if (handle_own_fault(thread, info, regs))
			signal = 0;
		else if (!show_fault_in_place(thread, info, regs))
			thread->space->may_return_to_stub = true;
	} else if (is_in_stubs(thread->space, regs->rip)) {
		if (!make_way_for_handler(thread, info, regs))
			return;
	} else {
		restart_interrupted(thread, regs, signal);
	}
	// Following the loader may take the thread out of this stop, so a signal goes first.
	if (thread->loader_called && !signal)
		supervisor_follow_loader(thread);
	thread->stop_again |= thread->loader_called;
	tracee_resume(thread, signal);
}

void signal_arrived(struct tracee *thread, int signal)
{
	siginfo_t info;
	struct user_regs_struct regs;
	if (!thread->space) {
		tracee_resume(thread, signal);
	} else if (signal == SIGSTOP && tracee_answer_loader(thread)) {
		supervisor_follow_loader(thread);
		tracee_resume(thread, 0);
	} else if (tracee_get_signal(thread, &info) && tracee_get_regs(thread, &regs)) {
		if (signal != CLOCK_SIGNAL || !clock_sent(&info)) {
			deliver(thread, &info, &regs);
			return;
		}
		sample_cpu(thread, &info, &regs);
		// Before Linux 5.10, the timer's signal could come in the middle of a call.
		if (-regs.rax == EINTR)
			restart_interrupted(thread, &regs, 0);
		tracee_resume(thread, 0);
	}
}
