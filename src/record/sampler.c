#include "record/sampler.h"

#include "record/clock.h"
#include "record/restart.h"
#include "record/ring.h"
#include "record/thread.h"
#include "record/unwinder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum {
	// Deeper stacks have their recursion shortened, however few nodes there are.
	FULL_DEPTH_LIMIT = 1024,
};

// The wall clock's ticks and the CPU's samples differ by chance. More than this is real waiting for
// a CPU.
#define RUNNABLE_SLACK (20 * MILLISECOND)

// Drops the outermost frames as the contexts of calls do: above `main`, or else the C library's.
static void drop_start_up(GArray *frames)
{
	const struct stack_frame *all = ARRAY_AT(struct stack_frame, frames, 0);
	guint keep = frames->len;
	while (keep && !all[keep - 1].main)
		keep--;
	if (!keep)
		for (keep = frames->len; keep && all[keep - 1].start_up;)
			keep--;
	if (!keep) // It is all start-up code, of which only the nameless first frame goes.
		keep = frames->len - (frames->len > 1 && !all[frames->len - 1].function);
	g_array_set_size(frames, keep);
}

struct step {
	uint32_t function;
	uint64_t context; // A digest of the path to here, with its recursion folded.
};

// Moves the folded `path` on to `function`, and returns the digest of where that is.
static uint64_t fold(GArray *path, uint32_t function)
{
	uint64_t context = 0;
	ARRAY_EACH(const struct step, step, path) {
		context = step->context;
		if (step->function == function) {
			g_array_set_size(path, step + 1 - ARRAY_AT(struct step, path, 0));
			return context;
		}
	}
	struct step step = {function, (context + function) * 0x9e3779b97f4a7c15 + (context >> 32)};
	g_array_append_val(path, step);
	return step.context;
}

// Cuts out the turns of a recursion that show nothing new. The stack keeps each of its functions
// and arcs and its folded context, so no view's figures change; but there are only so many such
// stacks, however long the program runs.
static void shorten(GArray *frames)
{
	g_autoptr(GArray) path = ARRAY_NEW(struct step);
	g_autoptr(GArray) arcs = ARRAY_NEW(uint64_t);
	struct intern arc_index = {sizeof(uint64_t)};
	g_autofree uint64_t *contexts = g_new(uint64_t, frames->len);
	struct stack_frame *all = ARRAY_AT(struct stack_frame, frames, 0);
	// What is kept grows down from the root. `needed` is the last that brought a new arc.
	guint kept = frames->len, needed = frames->len - 1;
	uint64_t arc = 0;
	for (guint i = frames->len; i--;) {
		uint64_t context = fold(path, all[i].function);
		arc = arc << 32 | all[i].function;
		guint known = arcs->len, at = kept;
		if (intern_add(&arc_index, arcs, &arc) == known)
			needed = kept - 1;
		while (at <= needed && contexts[at] != context)
			at++;
		kept = at <= needed ? at : kept - 1;
		all[kept] = all[i];
		contexts[kept] = context;
	}
	intern_reset(&arc_index);
	g_array_remove_range(frames, 0, kept);
}

static void file_sample(struct tracee *thread, int64_t cpu, int64_t wall)
{
	struct session *session = thread->session;
	GArray *frames = session->frames;
	restore_tail_calls(thread, frames);
	drop_start_up(frames);
	if (frames->len > FULL_DEPTH_LIMIT || recording_is_crowded(session->recording))
		shorten(frames);
	uint32_t node = PROFILE_NONE, before = recording_node_count(session->recording);
	for (guint i = frames->len; i--;) {
		const struct stack_frame *frame = ARRAY_AT(struct stack_frame, frames, i);
		node = recording_node(session->recording,
				      (struct raw_node){node, frame->code,
							frame->whole || frame->code < CODE_FIRST});
	}
	struct moment sample = {session->now - session->start, cpu, wall, node,
				thread_record(thread)};
	recording_add_sample(session->recording, sample,
			     recording_node_count(session->recording) - before);
}

static void sample_registers(struct tracee *thread, const struct user_regs_struct *regs,
			     const struct cursor *stack, int64_t weight)
{
	struct session *session = thread->session;
	session->samples++;
	thread->accounted += weight;
	int64_t waited = MAX(thread->runnable - weight - RUNNABLE_SLACK, 0);
	thread->runnable = MAX(thread->runnable - weight - waited, -RUNNABLE_SLACK);
	uint64_t pc = space_original_pc(thread->space, regs->rip);
	// With a handler's arguments just set, the time is mostly that of our stop for its signal.
	bool at_handler = thread->delivered && (int)regs->rdi == thread->delivered &&
			  regs->rdx == regs->rsp + 8;
	if (!pc || at_handler) {
		recording_add_overhead(session->recording, weight);
		g_array_set_size(session->frames, 0);
		return;
	}
	unwind_stack(thread, machine_of(regs, pc), stack, session->frames);
	file_sample(thread, weight, weight + waited);
}

void sample_ring(struct tracee *thread)
{
	const GArray *frames = thread->session->frames;
	for (struct ring_sample sample; thread->ring && ring_next(thread->ring, &sample);) {
		if (clock_is_from_kernel(&sample.regs))
			continue;
		sample_registers(thread, &sample.regs, &sample.stack,
				 (int64_t)sample.periods * thread->fine_period);
		thread->wants_stops |=
			sample.cut && frames->len &&
			ARRAY_AT(struct stack_frame, frames, frames->len - 1)->code == CODE_UNKNOWN;
	}
}

void sample_cpu(struct tracee *thread, const siginfo_t *info, const struct user_regs_struct *regs)
{
	sample_ring(thread);
	int64_t weight = clock_weight(thread, info, regs);
	if (weight)
		sample_registers(thread, regs, NULL, weight);
}

void sample_wall(struct tracee *thread, int64_t elapsed)
{
	// "running", or else "NUMBER [ARGUMENTS...] SP PC", with -1 for a wait outside any call.
	char before[256], after[256];
	if (!proc_read(thread->tid, "syscall", before, sizeof(before)))
		return;
	char *last = strrchr(before, ' ');
	const char *second_last = last ? memrchr(before, ' ', last - before) : NULL;
	long number = strtol(before, NULL, 10);
	if (!second_last || number == SYS_execve || number == SYS_execveat) {
		thread->runnable += elapsed;
		return;
	}
	struct machine machine = {.known = 1U << CFI_SP};
	machine.values[CFI_SP] = strtoull(second_last, NULL, 16);
	machine.values[CFI_PC] = space_original_pc(thread->space, strtoull(last, NULL, 16));
	if (!machine.values[CFI_PC])
		return; // It is ending, or in the profiler's own code.
	restart_saw_asleep(thread, number);
	unwind_stack(thread, machine, NULL, thread->session->frames);
	// If it woke meanwhile, the stack may be torn. Its time then goes with its next sample.
	if (!proc_read(thread->tid, "syscall", after, sizeof(after)) ||
	    strcmp(before, after) != 0) {
		thread->unfiled += elapsed;
		return;
	}
	file_sample(thread, 0, elapsed + thread->unfiled);
	thread->unfiled = 0;
}
