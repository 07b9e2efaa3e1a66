#include "profile/reshape.h"

#include "profile/import.h"
#include "profile/stacks.h"

// The callees of a hidden function go to its caller. If it recursed through a frame that stays,
// folding has forgotten which caller that was.
static bool loses_callers(const struct profile *profile, const uint32_t *functions,
			  const bool *hidden)
{
	uint32_t calls = profile_find_metric(profile, METRIC_CALLS);
	if (calls == PROFILE_NONE)
		return false;
	g_autofree bool *used = stacks_used(profile, calls);
	g_autofree uint32_t *outermost =
		stacks_outermost(profile, used, functions, profile->functions->len);
	g_autofree uint32_t *visible = indices_new(profile->nodes->len);
	for (uint32_t i = 0; i < profile->nodes->len; i++) {
		if (!hidden[functions[i]]) {
			visible[i] = i;
			continue;
		}
		visible[i] = import_index(visible, profile_node(profile, i)->parent);
		if (used[i] && (visible[i] != visible[outermost[i]] ||
				profile->call_detail != CALLS_BY_CONTEXT))
			return true;
	}
	return false;
}

static uint32_t node_or_placeholder(struct profile *profile, uint32_t node)
{
	return node == PROFILE_NONE ? profile_placeholder_node(profile, "[hidden]") : node;
}

void reshape_hide(struct profile *profile, const bool *hidden)
{
	g_autofree uint32_t *functions = stacks_functions(profile);
	if (loses_callers(profile, functions, hidden)) {
		profile->call_detail = CALLS_BY_FUNCTION;
		profile_add_note(profile, "With these functions hidden, calls are known by "
					  "function but not by caller.");
	}
	for (uint32_t i = 0; i < profile->functions->len; i++)
		if (hidden[i])
			profile_function(profile, i)->flags &= ~FUNCTION_PARTLY_COUNTED;
	g_autoptr(GArray) old = profile_take_nodes(profile);
	g_autofree uint32_t *map = indices_new(old->len);
	for (uint32_t i = 0; i < old->len; i++) {
		const struct node *node = ARRAY_AT(struct node, old, i);
		uint32_t parent = import_index(map, node->parent);
		map[i] = hidden[functions[i]] ? parent
					      : profile_add_node(profile, parent, node->location);
	}
	uint32_t calls = profile_find_metric(profile, METRIC_CALLS);
	ARRAY_EACH(struct cost, cost, profile->costs) {
		if (cost->metric == calls && hidden[functions[cost->node]])
			cost->value = 0;
		if (cost->site != PROFILE_NONE &&
		    hidden[profile_real_location(profile, cost->site)->function])
			cost->site = PROFILE_NONE;
		cost->node = node_or_placeholder(profile, map[cost->node]);
	}
	ARRAY_EACH(struct sample, sample, profile->samples)
		sample->node = node_or_placeholder(profile, map[sample->node]);
}

struct expander {
	struct profile *profile;
	uint32_t *alone; // By location: the same place, as a frame of its own.
	GArray *chain;
};

// Adds a frame for `location`, under those for each call that was inlined on the way to it.
static uint32_t expand(struct expander *expander, uint32_t parent, uint32_t location)
{
	g_array_set_size(expander->chain, 0);
	for (; location != PROFILE_NONE;
	     location = profile_location(expander->profile, location)->inlined_at)
		g_array_append_val(expander->chain, expander->alone[location]);
	for (uint32_t i = expander->chain->len; i--;)
		parent = profile_add_node(expander->profile, parent,
					  *ARRAY_AT(uint32_t, expander->chain, i));
	return parent;
}

// False if nothing was inlined.
static bool flag_inlined_functions(struct profile *profile)
{
	g_autofree bool *real = profile_real_functions(profile);
	bool any = false;
	ARRAY_EACH(struct location, place, profile->locations) {
		any |= place->inlined_at != PROFILE_NONE;
		if (!real[place->function])
			profile_function(profile, place->function)->flags = FUNCTION_INLINED;
	}
	return any;
}

void reshape_inlines(struct profile *profile)
{
	if (!flag_inlined_functions(profile))
		return;
	uint32_t count = profile->locations->len;
	g_autofree uint32_t *alone = indices_new(count);
	for (uint32_t i = 0; i < count; i++) {
		struct location place = *profile_location(profile, i);
		place.inlined_at = PROFILE_NONE;
		alone[i] = profile_add_location(profile, place);
	}
	g_autoptr(GArray) chain = ARRAY_NEW(uint32_t);
	struct expander expander = {profile, alone, chain};
	g_autoptr(GArray) old = profile_take_nodes(profile);
	g_autofree uint32_t *map = indices_new(old->len);
	for (uint32_t i = 0; i < old->len; i++) {
		const struct node *node = ARRAY_AT(struct node, old, i);
		map[i] = expand(&expander, import_index(map, node->parent), node->location);
	}
	ARRAY_EACH(struct cost, cost, profile->costs) {
		const struct node *node = ARRAY_AT(struct node, old, cost->node);
		cost->node = map[cost->node];
		if (cost->site != PROFILE_NONE && node->parent != PROFILE_NONE &&
		    profile_location(profile, cost->site)->inlined_at != PROFILE_NONE) {
			uint32_t above = ARRAY_AT(struct node, old, node->parent)->parent;
			uint32_t caller = expand(&expander, import_index(map, above), cost->site);
			cost->node = expand(&expander, caller, node->location);
			profile->call_detail = MAX(profile->call_detail, CALLS_BY_ARC);
		}
		cost->site = import_index(alone, cost->site);
	}
	ARRAY_EACH(struct sample, sample, profile->samples)
		sample->node = map[sample->node];
}
