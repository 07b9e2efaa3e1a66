#include "profile/select.h"

#include "profile/stacks.h"

void select_lose_count(struct profile *profile, uint32_t function)
{
	if (profile_function(profile, function)->flags & FUNCTION_PARTLY_COUNTED)
		return;
	profile_lose_count(profile, function);
	profile_add_note(profile, "Some calls could be on either side of the filter. They are left "
				  "out, and their functions' counts are lower bounds.");
}

// Folding forgets the frames of a cycle once it closes. So a hit inside a cycle may have been on
// the stack of any call under the cycle's start. Returns whether that is so of each node's calls.
static bool *find_doubts(const struct profile *profile, uint32_t calls, const uint32_t *functions,
			 const bool *hit, const bool *under)
{
	uint32_t count = profile->nodes->len;
	g_autofree bool *used = stacks_used(profile, calls);
	g_autofree uint32_t *outermost =
		stacks_outermost(profile, used, functions, profile->functions->len);
	// The outermost node that a back edge from each subtree returns to: of all its back edges,
	// and of those that may have passed a hit. Ancestors have lower indices.
	g_autofree uint32_t *reach = indices_new(count), *hit_reach = indices_new(count);
	g_autofree bool *reentered = g_new0(bool, count);
	for (uint32_t i = count; i--;) {
		if (used[i] && outermost[i] != i)
			reach[i] = MIN(reach[i], outermost[i]);
		reentered[i] = hit_reach[i] <= i;
		uint32_t parent = profile_node(profile, i)->parent;
		if (parent == PROFILE_NONE)
			continue;
		uint32_t after_hit = hit[i] || reentered[i] ? reach[i] : hit_reach[i];
		reach[parent] = MIN(reach[parent], reach[i]);
		hit_reach[parent] = MIN(hit_reach[parent], after_hit);
	}
	bool *doubts = g_new0(bool, count);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t parent = profile_node(profile, i)->parent;
		doubts[i] = parent != PROFILE_NONE && (doubts[parent] || reentered[parent]);
	}
	for (uint32_t i = 0; i < count; i++) {
		if (profile->call_detail == CALLS_BY_CONTEXT)
			doubts[i] &= !under[i];
		else
			doubts[i] = profile->call_detail != CALLS_BY_ARC || !hit[i];
	}
	return doubts;
}

void select_stacks(struct profile *profile, const GArray *sets, bool keep)
{
	g_autofree uint32_t *functions = stacks_functions(profile);
	g_autofree bool *hit = g_new0(bool, profile->nodes->len),
			*under = g_new0(bool, profile->nodes->len);
	for (uint32_t i = 0; i < profile->nodes->len; i++) {
		uint32_t parent = profile_node(profile, i)->parent;
		hit[i] = select_hits(sets, parent == PROFILE_NONE ? parent : functions[parent],
				     functions[i]);
		under[i] = hit[i] || (parent != PROFILE_NONE && under[parent]);
	}
	uint32_t calls = profile_find_metric(profile, METRIC_CALLS);
	g_autofree bool *doubts =
		calls == PROFILE_NONE ? NULL : find_doubts(profile, calls, functions, hit, under);

	ARRAY_EACH(struct cost, cost, profile->costs) {
		bool in_doubt =
			doubts && cost->metric == calls && cost->value && doubts[cost->node];
		if (in_doubt)
			select_lose_count(profile, functions[cost->node]);
		if (in_doubt || under[cost->node] != keep)
			cost->value = 0;
	}
	ARRAY_EACH(struct sample, sample, profile->samples)
		if (under[sample->node] != keep)
			sample->value = 0;
}
