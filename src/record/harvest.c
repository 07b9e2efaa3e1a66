#include "record/harvest.h"

#include "record/thread.h"

// A context of the arena, and where it is in the recording.
struct placed {
	uint32_t offset;
	uint32_t node; // PROFILE_NONE for those above the outermost frame that is shown.
};

struct harvest {
	struct tracee *thread;
	struct arena_view *view;
	struct recording *recording;
	const GPtrArray *binaries;
	GArray *costs;
	bool reset;
	GArray *placed; // In the order that they were found.
	struct intern placed_index;
};

// Contexts start at `main`, or at the first frame that is not the C library's start-up code.
static uint32_t node_for(struct harvest *harvest, uint32_t parent, uint32_t function)
{
	struct binary *binary = binary_with(harvest->binaries, function);
	if (binary && parent == PROFILE_NONE && binary_is_start_up(binary, function))
		return PROFILE_NONE;
	if (binary && binary_map(binary) && function == binary->main_id)
		parent = PROFILE_NONE;
	return recording_node(harvest->recording, (struct raw_node){parent, function, true});
}

static void add_calls(struct harvest *harvest, uint32_t parent, uint32_t site, uint32_t function,
		      uint64_t calls)
{
	const struct binary *binary = binary_with(harvest->binaries, function);
	if (!binary || (!calls && parent == PROFILE_NONE))
		return;
	if (function == binary->main_id)
		parent = PROFILE_NONE;
	struct cost cost = {
		recording_node(harvest->recording, (struct raw_node){parent, function, true}),
		RECORDED_CALLS, thread_record(harvest->thread),
		parent == PROFILE_NONE || site < CODE_FIRST ? 0 : site, (int64_t)calls};
	g_array_append_val(harvest->costs, cost);
}

static void read_callee(struct harvest *harvest, uint32_t parent, uint32_t site,
			struct callee *callee)
{
	uint64_t calls = __atomic_load_n(&callee->calls, __ATOMIC_ACQUIRE);
	if (calls || site == CODE_FOLD)
		add_calls(harvest, parent, site, callee->function, calls);
	if (harvest->reset)
		callee->calls = 0;
}

static void read_row(struct harvest *harvest, struct placed placed, uint32_t function_id)
{
	struct binary *binary = binary_with(harvest->binaries, function_id);
	uint32_t index = binary && binary->plan
				 ? plan_range_at(binary->plan, function_id - binary->code_id)
				 : NO_RANGE;
	if (index == NO_RANGE)
		return;
	const struct plan *plan = binary->plan;
	const uint32_t *cell_sites = plan->cell_sites + plan->details[index].first_cell;
	uint32_t size = plan->functions[index].context_size;
	struct context *context = arena_view_at(harvest->view, placed.offset, size);
	for (uint32_t i = 0; context && i < cell_index(size); i++) {
		union cell *cell = (union cell *)(context + 1) + i;
		union cell now = {__atomic_load_n(&cell->leaf_calls, __ATOMIC_RELAXED)};
		if (!now.leaf_calls || cell_sites[i] == UINT32_MAX)
			continue;
		const struct site *site = ARRAY_AT(struct site, plan->sites, cell_sites[i]);
		if (site->open_cell) {
			read_callee(harvest, placed.node, binary->code_id + site->at,
				    (struct callee *)cell);
			continue;
		}
		const struct agent_function *callee = &plan->functions[site->callee];
		add_calls(harvest, placed.node, binary->code_id + site->at,
			  binary->code_id + callee->start,
			  callee->leaf ? now.leaf_calls : (UINT64_C(1) << 32) - now.negated_calls);
		if (harvest->reset)
			cell->leaf_calls = 0;
	}
}

static void read_contexts(struct harvest *harvest)
{
	struct placed root = {harvest->view->arena->root, PROFILE_NONE};
	g_array_append_val(harvest->placed, root);
	for (guint i = 0; i < harvest->placed->len; i++) {
		struct placed parent = *ARRAY_AT(struct placed, harvest->placed, i);
		const struct context *context =
			arena_view_at(harvest->view, parent.offset, sizeof(*context));
		if (!context)
			continue;
		uint32_t function = context->function;
		// Each child is newer than its parent and than the next, so this ends whatever is
		// there.
		uint32_t above = UINT32_MAX;
		for (uint32_t at = __atomic_load_n(&context->first_child, __ATOMIC_ACQUIRE);
		     at > parent.offset && at < above; above = at, at = context->next_sibling) {
			context = arena_view_at(harvest->view, at, sizeof(*context));
			if (!context || context->parent != parent.offset)
				break;
			struct placed child = {at,
					       node_for(harvest, parent.node, context->function)};
			g_array_append_val(harvest->placed, child);
		}
		read_row(harvest, parent, function);
	}
}

static void read_edges(struct harvest *harvest)
{
	union edge_table table = {
		.both = __atomic_load_n(&harvest->view->arena->edges.both, __ATOMIC_ACQUIRE)};
	size_t count = (size_t)table.mask + 1;
	struct edge *edges = arena_view_at(harvest->view, table.offset, count * sizeof(*edges));
	for (struct edge *edge = edges; edges && edge < edges + count; edge++) {
		uint32_t parent = __atomic_load_n(&edge->parent, __ATOMIC_ACQUIRE);
		// A context that is newer than the walk above waits for the next harvest.
		uint32_t found =
			parent ? intern_find(&harvest->placed_index, harvest->placed, &parent)
			       : INTERN_NONE;
		if (found != INTERN_NONE)
			read_callee(harvest, ARRAY_AT(struct placed, harvest->placed, found)->node,
				    edge->site, &edge->callee);
	}
}

void harvest_calls(struct tracee *thread, GArray *costs, bool reset)
{
	if (!thread->view || !thread->space->counting)
		return;
	struct session *session = thread->session;
	g_autoptr(GArray) placed = ARRAY_NEW(struct placed);
	struct harvest harvest = {
		thread, thread->view, session->recording, binaries_all(session->binaries), costs,
		reset,	placed,	      {sizeof(uint32_t)}};
	read_contexts(&harvest);
	read_edges(&harvest);
	intern_reset(&harvest.placed_index);
	if (thread->view->arena->lost)
		space_missed_calls(thread->space, "the system had no memory left for counting");
}
