// A function that ends with a jump is not on the stack while its callee runs, but its time includes
// the callee's, just as its context does. The thread's slots still know who jumped.
#include "record/unwinder.h"

enum {
	CHAIN_LIMIT = 16,
	TRACE_LIMIT = 4,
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

static struct slot slot_at(struct arena_view *view, uint64_t sp)
{
	const struct slot *slot = arena_view_at(view, sp & view->arena->slot_mask, sizeof(*slot));
	return slot ? *slot : (struct slot){0};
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
	// At a function's first instruction, its hook has yet to run.
	if (frame->counted && frame->code == frame->function)
		return 0;
	struct slot slot = slot_at(view, frame->sp);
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

static bool has_edge(struct arena_view *view, uint32_t parent, uint32_t site, uint32_t function)
{
	union edge_table table = view->arena->edges;
	const struct edge *edges =
		arena_view_at(view, table.offset, (table.mask + UINT64_C(1)) * sizeof(*edges));
	for (uint32_t i = 0, at = edge_hash(parent, site, function); edges && i <= table.mask;
	     i++, at++) {
		const struct edge *edge = &edges[at & table.mask];
		if (!edge->parent || (edge->parent == parent && edge->site == site &&
				      edge->callee.function == function))
			return edge->parent;
	}
	return false;
}

// What the row of `context` has for `site`: the function that it entered, and that one's context
// unless it is a leaf.
static struct callee callee_at(struct arena_view *view, uint32_t context,
			       const struct binary *binary, const struct site *site)
{
	if (site->open_cell) {
		const struct callee *callee =
			arena_view_at(view, context + site->open_cell, sizeof(*callee));
		return callee ? *callee : (struct callee){0};
	}
	const union cell *cell =
		site->cell ? arena_view_at(view, context + site->cell, sizeof(*cell)) : NULL;
	if (!cell || !cell->leaf_calls)
		return (struct callee){0};
	const struct agent_function *callee = &binary->plan->functions[site->callee];
	return (struct callee){binary->code_id + callee->start, callee->leaf ? 0 : cell->child};
}

// Follows the tail calls that have been made from `from`, at most `steps` of them, to `goal`. If it
// gets there, it adds the functions on the way to `chain`, and then `from`'s.
static bool trace_jumps(const struct tracee *thread, struct callee from, uint32_t goal,
			unsigned steps, struct chain *chain)
{
	const struct binary *binary =
		binary_with(binaries_all(thread->session->binaries), from.function);
	if (!steps || !binary || !binary->plan ||
	    context_at(thread->view, from.child).function != from.function)
		return false;
	const struct plan *plan = binary->plan;
	uint32_t index = plan_range_at(plan, from.function - binary->code_id);
	for (uint32_t i = 0;
	     index != NO_RANGE && i < cell_index(plan->functions[index].context_size); i++) {
		uint32_t number = plan->cell_sites[plan->details[index].first_cell + i];
		const struct site *site =
			number == UINT32_MAX ? NULL : ARRAY_AT(struct site, plan->sites, number);
		if (!site || site->kind != SITE_JUMP)
			continue;
		struct callee next = callee_at(thread->view, from.child, binary, site);
		if (next.function == goal ||
		    has_edge(thread->view, from.child, binary->code_id + site->at, goal) ||
		    trace_jumps(thread, next, goal, steps - 1, chain)) {
			chain->functions[chain->length++] = from.function;
			return true;
		}
	}
	return false;
}

// The same from the caller's site, by the shortest way, which may be a plain call.
static bool trace_from_caller(const struct tracee *thread, const struct stack_frame *caller,
			      uint32_t goal, struct chain *chain)
{
	struct arena_view *view = thread->view;
	const struct binary *binary =
		binary_with(binaries_all(thread->session->binaries), caller->code);
	const struct site *site =
		caller->counted ? plan_site_at(binary->plan, caller->code - binary->code_id) : NULL;
	struct slot slot = slot_at(view, caller->sp);
	if (!site || slot.tag != (uint32_t)caller->sp + caller->function)
		return false;
	struct callee first = callee_at(view, slot.node, binary, site);
	if (first.function == goal || has_edge(view, slot.node, caller->code, goal))
		return true;
	for (unsigned steps = 1; steps <= TRACE_LIMIT; steps++)
		if (trace_jumps(thread, first, goal, steps, chain))
			return true;
	return false;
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
	// Recursion was folded onto a context elsewhere, so the chain has to be found from its
	// start. Failing that, only its two ends are known.
	chain.length = jumped;
	if (caller && (jumped || frame->counted) &&
	    trace_from_caller(thread, caller, jumped ? chain.functions[0] : frame->function,
			      &chain))
		return chain;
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
