// Counts the calls that the stubs and the entry hook pass on.
#include "agent/agent.h"

static void enter(struct arena *arena, uint64_t sp, uint32_t function, uint32_t context)
{
	if (context)
		slot_set(arena, sp, function, context);
	else
		*slot_at(arena, sp) = 0;
}

// The context of `function`, which has just jumped to another with its frame empty.
static uint32_t jumper_context(struct arena *arena, const struct request *request,
			       uint32_t function)
{
	uint32_t context = slot_context(arena, request->sp, function);
	if (context)
		return context;
	uint32_t site;
	context = unwind_to_parent(arena, request, &site);
	uint32_t callee = first_callee(arena, site);
	if (callee && callee != function)
		context = context_enter(arena, context, callee);
	return context_enter(arena, context, function);
}

// The caller's stack pointer at its entry, as the site's stub worked it out.
static uint64_t caller_sp(const struct site *site, const struct request *request)
{
	if (site->kind == SITE_JUMP)
		return request->sp;
	uint64_t frame =
		(site->rule.base == CFI_SP ? request->sp + 8 : request->bp) + site->rule.offset;
	if (site->rule.kind == FRAME_INDIRECT)
		frame = *(const uint64_t *)frame + site->rule.addend;
	return frame - 8;
}

static const struct agent_module *module_with_site(const struct arena *arena,
						   const struct site *site)
{
	const struct agent_module *module = arena->modules->entries;
	while (!module->size || site < module->sites || site >= module->sites + module->site_count)
		module++;
	return module;
}

static void count_site(struct arena *arena, const struct request *request)
{
	const struct site *site = request->site;
	const struct agent_module *module = module_with_site(arena, site);
	uint32_t site_id = module->code_id + site->at;
	uint32_t caller = module->code_id + module->functions[site->function].start;
	uint32_t callee = module->code_id + module->functions[site->callee].start;

	uint32_t parent = slot_context(arena, caller_sp(site, request), caller);
	if (!parent) {
		parent = site->kind == SITE_JUMP ? jumper_context(arena, request, caller)
						 : unwind_to_parent(arena, request, &site_id);
		enter(arena, request->sp, callee, edge_add(arena, parent, site_id, callee, 1));
		return;
	}
	// The slot was good, so the stub has counted the call: the cell is new, or has wrapped.
	union cell *cell = arena_at(arena, parent + site->cell);
	if (cell->child)
		edge_add(arena, parent, site_id, callee, UINT64_C(1) << 32);
	else
		cell->child = context_enter(arena, parent, callee);
	enter(arena, request->sp, callee, cell->child);
}

// Whether the last marked jump is what entered `function`.
static bool came_by_mark(const struct arena *arena, uint64_t sp, uint32_t function)
{
	if (arena->mark_sp != sp)
		return false;
	uint64_t target = arena->mark_target;
	const struct site *site = target ? NULL : site_of(arena, arena->mark_site);
	if (site)
		target = agent_peek(module_of(arena, arena->mark_site)->start + site->pointer);
	return counted_function_at(arena, target) == function;
}

static void count_entry(struct arena *arena, const struct request *request)
{
	uint32_t function = request->function;
	uint32_t parent, site;
	if (came_by_mark(arena, request->sp, function)) {
		site = arena->mark_site;
		parent = jumper_context(arena, request, arena->mark_function);
		arena->mark_sp = 0;
	} else {
		if (arena->mark_sp == request->sp && !arena->mark_target)
			arena->mark_sp = 0;
		parent = unwind_to_parent(arena, request, &site);
		const struct caller *caller = caller_at(arena, *(const uint64_t *)request->sp);
		uint32_t callee = caller->counted ? first_callee(arena, site) : 0;
		if (callee && callee != function) {
			// An unmarked jump, perhaps by way of code that is not counted.
			uint32_t jumper = slot_owner(arena, request->sp);
			parent = jumper ? jumper : context_enter(arena, parent, callee);
			site = 0;
		}
	}
	enter(arena, request->sp, function, edge_add(arena, parent, site, function, 1));
}

void agent_count(struct arena *arena, unsigned reason, const struct request *request)
{
	if (arena->retired_count)
		arena_unmap_retired(arena);
	if (reason == SLOW_SITE)
		count_site(arena, request);
	else if (reason == SLOW_ENTRY)
		count_entry(arena, request);
	else
		enter(arena, request->sp, request->function,
		      edge_add(arena, request->edge.parent, request->edge.site, request->function,
			       1));
}
