#include "gprof/flow.h"

#include "profile/graph.h"

static struct link_lists list_links(const struct ledger *ledger, bool by_callee)
{
	uint32_t count = ledger->entries->len;
	struct link_lists lists = {g_new0(uint32_t, count + 1),
				   g_new(uint32_t, ledger->links->len + 1)};
	ARRAY_EACH(struct link, link, ledger->links)
		lists.starts[by_callee ? link->callee : link->caller]++;
	for (uint32_t i = 0; i < count; i++)
		lists.starts[i + 1] += lists.starts[i];
	for (uint32_t i = ledger->links->len; i--;) {
		const struct link *link = ARRAY_AT(struct link, ledger->links, i);
		lists.links[--lists.starts[by_callee ? link->callee : link->caller]] = i;
	}
	return lists;
}

// Cycles are numbered by the member that the search enters first, so it takes gprof's course: from
// each entry in turn, which one more vertex brings about, and along the newest link first.
static struct graph *search_links(const struct flow *flow)
{
	uint32_t root = flow->ledger->entries->len;
	struct graph *graph = g_new(struct graph, 1);
	*graph = (struct graph){root + 1, g_new0(struct vertex, root + 1), ARRAY_NEW(struct edge),
				g_new0(uint32_t, root + 1)};
	g_array_set_size(graph->edges, flow->ledger->links->len + root);
	uint32_t count = 0;
	for (uint32_t i = 0; i < root; i++) {
		graph->vertices[i].first_edge = count;
		for (uint32_t j = flow->callees.starts[i + 1]; j-- > flow->callees.starts[i];)
			*graph_edge(graph, count++) =
				(struct edge){i, flow_link(flow, flow->callees.links[j])->callee};
		graph->vertices[i].end_edge = count;
	}
	graph->vertices[root] = (struct vertex){.first_edge = count, .end_edge = count + root};
	for (uint32_t i = 0; i < root; i++)
		*graph_edge(graph, count++) = (struct edge){root, i};
	graph_find_cycles(graph);
	return graph;
}

// Makes the tiers, and returns those that are wholes, each caller before its callees.
static GArray *make_tiers(struct flow *flow)
{
	g_autoptr(Graph) graph = search_links(flow);
	uint32_t count = flow->count = flow->ledger->entries->len;
	flow->tiers = g_new0(struct tier, count + count / 2 + 1);
	for (uint32_t i = 0; i < count; i++) {
		flow->tiers[i] = (struct tier){.self = ledger_entry(flow->ledger, i)->samples,
					       .whole = i,
					       .next_member = PROFILE_NONE};
		if (graph->vertices[i].in_cycle && graph->vertices[i].component == i) {
			uint32_t whole = flow->tiers[i].whole = flow->count++;
			flow->tiers[whole] = (struct tier){.whole = whole,
							   .cycle = flow->count - count,
							   .next_member = PROFILE_NONE};
		}
	}
	for (uint32_t i = count; i > 0; i--) {
		uint32_t member = graph->order[i];
		struct tier *tier = &flow->tiers[member];
		tier->whole = flow->tiers[graph->vertices[member].component].whole;
		if (tier->whole != member) {
			struct tier *whole = &flow->tiers[tier->whole];
			tier->cycle = whole->cycle;
			tier->next_member = whole->next_member;
			whole->next_member = member;
		}
	}
	GArray *wholes = ARRAY_NEW(uint32_t);
	for (uint32_t i = 1; i <= count; i++)
		if (graph->vertices[graph->order[i]].component == graph->order[i])
			g_array_append_val(wholes, flow->tiers[graph->order[i]].whole);
	return wholes;
}

static double weight_of(const struct flow *flow, const struct link *link)
{
	return flow->ledger->measured ? link->total : (double)link->count;
}

static void count_calls(struct flow *flow)
{
	ARRAY_EACH(struct link, link, flow->ledger->links) {
		struct tier *callee = &flow->tiers[link->callee],
			    *whole = &flow->tiers[callee->whole];
		if (link->caller == link->callee) {
			callee->inner_calls += link->count;
			continue;
		}
		callee->calls += link->count;
		if (flow_is_inner(flow, link)) {
			whole->inner_calls += link->count;
			continue;
		}
		whole->inflow += weight_of(flow, link);
		if (whole != callee)
			whole->calls += link->count;
	}
}

static uint32_t first_member(const struct flow *flow, uint32_t whole)
{
	return whole < flow->ledger->entries->len ? whole : flow->tiers[whole].next_member;
}

static void inherit(struct flow *flow, struct tier *whole, uint32_t member)
{
	for (uint32_t i = flow->callers.starts[member + 1]; i-- > flow->callers.starts[member];) {
		const struct link *link = flow_link(flow, flow->callers.links[i]);
		if (flow_is_inner(flow, link))
			continue;
		const struct tier *caller = &flow->tiers[link->caller];
		whole->shown |= caller->shown;
		if (whole->inflow > 0)
			whole->fraction +=
				caller->fraction * (weight_of(flow, link) / whole->inflow);
	}
}

// Works out from its callers what is shown of a whole and of its members.
static void choose(struct flow *flow, const struct selection *selection, uint32_t index)
{
	struct tier *whole = &flow->tiers[index];
	for (uint32_t i = first_member(flow, index); i != PROFILE_NONE;
	     i = flow->tiers[i].next_member)
		inherit(flow, whole, i);
	for (uint32_t i = first_member(flow, index); i != PROFILE_NONE;
	     i = flow->tiers[i].next_member) {
		struct tier *member = &flow->tiers[i];
		bool inherits = whole->fraction != 0;
		member->shown =
			!selection || selection_takes(selection, FOR_GRAPH, i, whole->shown);
		if (selection && !selection_takes(selection, FOR_TIME, i, inherits))
			member->fraction = 0;
		else
			member->fraction = inherits ? whole->fraction : 1;
		member->shown_self = member->self * member->fraction;
		flow->total += member->self;
		flow->shown_total += member->shown_self;
		if (member != whole && member->fraction != 0)
			whole->self += member->self;
	}
	whole->shown_self = whole->self * whole->fraction;
}

static void pass_up(struct flow *flow, uint32_t index)
{
	const struct link *link = flow_link(flow, index);
	struct tier *caller = &flow->tiers[link->caller];
	const struct tier *callee = &flow->tiers[flow->tiers[link->callee].whole];
	if (caller->fraction == 0 || flow->tiers[link->callee].fraction == 0 ||
	    flow_is_inner(flow, link) || callee->inflow <= 0)
		return;
	double share = weight_of(flow, link) / callee->inflow;
	double self = callee->self * share, children = callee->children * share;
	double total = self + children;
	if (flow->ledger->measured && link->self >= 0 && !callee->cycle) {
		self = MIN(link->self, MIN(callee->self, total));
		children = total - self;
	}
	flow->carried[index] =
		(struct carried){self * caller->fraction, children * caller->fraction};
	caller->children += total;
	caller->shown_children += total * caller->fraction;
	if (caller->cycle) {
		flow->tiers[caller->whole].children += total;
		flow->tiers[caller->whole].shown_children += total * caller->fraction;
	}
}

struct flow *flow_new(const struct ledger *ledger, const struct selection *selection)
{
	struct flow *flow = g_new(struct flow, 1);
	*flow = (struct flow){.ledger = ledger,
			      .carried = g_new0(struct carried, ledger->links->len),
			      .callers = list_links(ledger, true),
			      .callees = list_links(ledger, false)};
	g_autoptr(GArray) wholes = make_tiers(flow);
	count_calls(flow);
	ARRAY_EACH(uint32_t, whole, wholes)
		choose(flow, selection, *whole);
	for (uint32_t w = wholes->len; w--;)
		for (uint32_t i = first_member(flow, g_array_index(wholes, uint32_t, w));
		     i != PROFILE_NONE; i = flow->tiers[i].next_member)
			for (uint32_t j = flow->callees.starts[i + 1];
			     j-- > flow->callees.starts[i];)
				pass_up(flow, flow->callees.links[j]);
	return flow;
}

void flow_free(struct flow *flow)
{
	g_free(flow->tiers);
	g_free(flow->carried);
	g_free(flow->callers.starts);
	g_free(flow->callers.links);
	g_free(flow->callees.starts);
	g_free(flow->callees.links);
	g_free(flow);
}
