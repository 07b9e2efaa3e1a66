// A function that ends with a jump is not on the stack while its callee runs, but its time includes
// the callee's, just as its context does. The thread's slots still know who jumped.
#include "record/unwinder.h"

enum {
	CHAIN_LIMIT = 16
};

// Innermost first.
struct chain {
	uint32_t functions[CHAIN_LIMIT];
	unsigned length;
};

static struct context context_at(struct arena_view *view, uint32_t offset)
{
	const struct context *context =
		offset ? arena_view_at(view, offset, sizeof(*context)) : NULL;
	return context ? *context : (struct context){0};
}

// Whether the last marked jump was made at this frame's place, to its function.
static bool is_marked(const struct tracee *thread, const struct stack_frame *frame)
{
	const struct arena *arena = thread->view->arena;
	if (arena->mark_sp != frame->sp)
		return false;
	const struct loaded *module = space_module_at(thread->space, arena->mark_target);
	uint64_t return_address = 0;
	memory_read(thread->space, frame->sp, &return_address, sizeof(return_address));
	return return_address == arena->mark_return ||
	       (module &&
		module->binary->code_id + (arena->mark_target - module->start) == frame->function);
}

// The context that `frame` was entered from, or 0. `*jumped` is set if that is known to be by a
// jump.
static uint32_t entered_from(struct tracee *thread, const struct stack_frame *frame,
			     uint32_t callee, bool *jumped)
{
	struct arena_view *view = thread->view;
	const struct slot *found =
		arena_view_at(view, frame->sp & view->arena->slot_mask, sizeof(*found));
	// At a function's first instruction, its hook has yet to run.
	if (!found || (frame->counted && frame->code == frame->function))
		return 0;
	struct slot slot = *found;
	uint32_t holder = slot.tag - (uint32_t)frame->sp;
	struct context context = context_at(view, slot.node);
	if (holder == frame->function)
		return frame->leaf ? slot.node : context.parent;
	// Only a jump's stub enters a leaf and leaves the slot to another function. Code that is
	// not counted always leaves it, so there the slot may be from an earlier call.
	*jumped = context.function == holder &&
		  (frame->counted ? frame->leaf : callee || is_marked(thread, frame));
	return *jumped ? slot.node : 0;
}

static struct chain find_chain(struct tracee *thread, const struct stack_frame *frame,
			       const struct stack_frame *caller)
{
	struct chain chain = {0};
	uint32_t callee = caller ? caller->callee : 0;
	if (!frame->sp || callee == frame->function)
		return chain;
	bool jumped = false;
	uint32_t at = entered_from(thread, frame, callee, &jumped);
	while (at && chain.length < CHAIN_LIMIT) {
		struct context context = context_at(thread->view, at);
		if (context.function == (caller ? caller->function : 0))
			return chain;
		chain.functions[chain.length++] = context.function;
		at = context.parent;
	}
	// Recursion was folded onto a context elsewhere, so only the chain's two ends are known.
	chain.length = jumped;
	if (callee && !(jumped && chain.functions[0] == callee))
		chain.functions[chain.length++] = callee;
	return chain;
}

void restore_tail_calls(struct tracee *thread, GArray *frames)
{
	if (!thread->view || !thread->space->counting)
		return;
	// The longer stack is built after the real one, and then replaces it.
	guint count = frames->len;
	for (guint i = 0; i < count; i++) {
		struct stack_frame frame = *ARRAY_AT(struct stack_frame, frames, i);
		struct chain chain = find_chain(
			thread, &frame,
			i + 1 < count ? ARRAY_AT(struct stack_frame, frames, i + 1) : NULL);
		g_array_append_val(frames, frame);
		for (unsigned k = 0; k < chain.length; k++) {
			uint32_t id = chain.functions[k];
			const struct binary *binary =
				binary_with(binaries_all(thread->session->binaries), id);
			struct stack_frame jumper = {
				id, id, .main = binary && binary->main_id == id, .whole = true};
			if (binary)
				g_array_append_val(frames, jumper);
		}
	}
	g_array_remove_range(frames, 0, count);
}
