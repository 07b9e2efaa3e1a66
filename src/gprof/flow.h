// Passes time from callees up to callers, as gprof does.
//
// Functions that can reach each other form a cycle, which takes calls and passes time as one. Each
// call from outside gets an equal share of its callee's time, unless the ledger measured it.
#pragma once

#include "gprof/symspec.h"

// An entry or a cycle. Times are in samples.
struct tier {
	double self, children;
	double fraction; // How much of that is on behalf of the chosen functions.
	double shown_self, shown_children;
	uint64_t calls;	      // From others; of a cycle, from outside it.
	uint64_t inner_calls; // From itself; of a cycle, from one member to another.
	double inflow;	      // The weight of the links from outside.
	uint32_t whole;	      // Its cycle, or else itself.
	uint32_t cycle;	      // That cycle's number, from 1; or 0.
	uint32_t next_member; // From a cycle, through its members, to PROFILE_NONE.
	bool shown;
};

// The time that a link carries, as it is shown.
struct carried {
	double self, children;
};

// Links by one of their ends, in the ledger's order.
struct link_lists {
	uint32_t *starts; // Into `links`, for each entry and one more.
	uint32_t *links;
};

struct flow {
	const struct ledger *ledger;
	struct tier *tiers; // The entries, and then the cycles.
	uint32_t count;
	struct carried *carried; // By link.
	struct link_lists callers, callees;
	double total, shown_total;
};

// Borrows the ledger. NULL as `selection` chooses everything.
struct flow *flow_new(const struct ledger *ledger, const struct selection *selection);
void flow_free(struct flow *flow);

typedef struct flow Flow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flow, flow_free)

static inline const struct link *flow_link(const struct flow *flow, uint32_t i)
{
	return ARRAY_AT(struct link, flow->ledger->links, i);
}

// Whether the link is a function's call to itself, or stays in a cycle. Those carry no time.
static inline bool flow_is_inner(const struct flow *flow, const struct link *link)
{
	return flow->tiers[link->caller].whole == flow->tiers[link->callee].whole;
}
