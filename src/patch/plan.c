#include "patch/plan.h"

#include <string.h>

enum {
	BLOCK = 128
};

void plan_give_up(struct plan *plan, uint32_t function, const char *reason)
{
	if (plan->functions[function].counted)
		plan->details[function].uncounted = reason;
	plan->functions[function].counted = false;
}

uint32_t plan_range_at(const struct plan *plan, uint64_t at)
{
	if (at >= plan->size)
		return NO_RANGE;
	const struct code_range *ranges = code_map_range(plan->map, 0);
	uint32_t i = plan->blocks[at / BLOCK], count = plan->map->ranges->len;
	while (i < count && ranges[i].end <= at)
		i++;
	return i < count && ranges[i].start <= at ? i : NO_RANGE;
}

static void index_blocks(struct plan *plan)
{
	plan->blocks = g_new(uint32_t, plan->size / BLOCK + 1);
	uint32_t range = 0;
	for (uint32_t block = 0; block <= plan->size / BLOCK; block++) {
		while (range < plan->map->ranges->len &&
		       code_map_range(plan->map, range)->end <= block * BLOCK)
			range++;
		plan->blocks[block] = range;
	}
}

const struct site *plan_site_at(const struct plan *plan, uint32_t at)
{
	const struct site *sites = (struct site *)plan->sites->data;
	const struct site *before = at ? site_before(sites, plan->sites->len, at - 1) : NULL;
	size_t index = before ? before - sites + 1 : 0;
	if (index == plan->sites->len || plan_site_details(plan, &sites[index])->start > at)
		return NULL;
	return &sites[index];
}

static void copy_code(struct plan *plan)
{
	const struct layout *layout = plan->map->layout;
	ARRAY_EACH(GElf_Phdr, segment, layout->segments) {
		uint64_t start = MAX(segment->p_vaddr, layout->low);
		uint64_t end = MIN(segment->p_vaddr + segment->p_filesz, layout->high);
		if (start >= end || !(segment->p_flags & PF_X))
			continue;
		memcpy(plan->code + (start - layout->low), layout_bytes(layout, start).data,
		       end - start);
		if (segment->p_flags & PF_W)
			plan->refusal = "its code is writable";
	}
	if (layout_has_text_relocations(layout))
		plan->refusal = "the loader rewrites its code";
}

static void choose_functions(struct plan *plan, const struct plan_options *options)
{
	const struct layout *layout = plan->map->layout;
	for (uint32_t i = 0; i < plan->map->ranges->len; i++) {
		const struct code_range *range = code_map_range(plan->map, i);
		bool callable = range->owner == i && !range->plt &&
				layout->low + range->start != layout->entry;
		plan->functions[i] = (struct agent_function){
			.start = range->start,
			.context_size = sizeof(struct context),
			.counted = callable && options->wanted[i],
		};
		plan->details[i].window = NO_WINDOW;
		plan->marks[range->start] |= MARK_FUNCTION;
	}
}

static bool is_counted(const struct plan *plan, uint32_t function)
{
	return function != NO_FUNCTION && plan->functions[function].counted;
}

// Whether a stub can find the caller's slot.
static bool has_usable_rule(const struct site *site)
{
	return (site->rule.kind == FRAME_OFFSET || site->rule.kind == FRAME_INDIRECT) &&
	       (site->rule.base == CFI_SP || site->rule.base == CFI_BP);
}

// A callee that makes a call in its window has to be entered there, for the processor to predict
// that call's return.
static bool can_have_stub(const struct plan *plan, const struct site *site)
{
	if (!is_counted(plan, site->function) || !is_counted(plan, site->callee) ||
	    !has_usable_rule(site) || plan->marks[site->at] & MARK_FROZEN)
		return false;
	uint32_t window = plan->details[site->callee].window;
	return window == NO_WINDOW || !ARRAY_AT(struct window, plan->windows, window)->calls;
}

// A function that only stubs lead to needs no patch. Any other must have one, or go uncounted.
static void place_needed_entries(struct plan *plan, bool traps)
{
	for (uint32_t i = 0; i < plan->map->ranges->len; i++) {
		if (!plan->functions[i].counted || plan->details[i].window != NO_WINDOW ||
		    !(plan->marks[plan->functions[i].start] & MARK_PINNED))
			continue;
		if (!place_entry(plan, i, true, traps))
			plan_give_up(plan, i, "there is no room for a patch at its entry");
	}
}

// Decides which sites get stubs, and pins the callees of the rest. True if it pinned a new one.
static bool place_sites(struct plan *plan, bool traps)
{
	bool changed = false;
	ARRAY_EACH(struct site, site, plan->sites) {
		struct site_plan *details = plan_site_details(plan, site);
		bool stub = can_have_stub(plan, site), reachable = true;
		if (site->kind == SITE_JUMP) {
			// A jump to code that is not counted is marked only where that is free.
			bool worth_a_trap = !details->direct || is_counted(plan, site->callee);
			reachable = is_counted(plan, site->function) &&
				    place_jump(plan, site->function, details->start,
					       traps && worth_a_trap);
			details->marked = reachable && (!stub || site->pointer);
		}
		site->cell = stub && reachable;
		if (site->cell || site->callee == NO_FUNCTION)
			continue;
		uint8_t *mark = &plan->marks[plan->functions[site->callee].start];
		changed |= !(*mark & MARK_PINNED);
		*mark |= MARK_PINNED;
	}
	return changed;
}

static void lay_out_rows(struct plan *plan)
{
	ARRAY_EACH(struct site, site, plan->sites) {
		struct agent_function *caller = &plan->functions[site->function];
		if (site->cell) {
			site->cell = caller->context_size;
			caller->context_size += sizeof(union cell);
		} else if (caller->counted && !site->pointer &&
			   !plan_site_details(plan, site)->direct &&
			   caller->context_size <= UINT16_MAX) {
			site->open_cell = caller->context_size;
			caller->context_size += sizeof(struct callee);
		}
		if (caller->context_size >= 1 << 24)
			plan->refusal = "one of its functions has over two million calls";
	}
	uint32_t cells = 0;
	for (uint32_t i = 0; i < plan->map->ranges->len; i++) {
		struct agent_function *function = &plan->functions[i];
		function->leaf = function->counted && !plan->details[i].has_sites;
		plan->details[i].first_cell = cells;
		cells += cell_index(function->context_size);
	}
	plan->cell_sites = memset(g_new(uint32_t, cells + 1), 0xff, cells * sizeof(uint32_t));
	for (uint32_t i = 0; i < plan->sites->len && !plan->refusal; i++) {
		const struct site *site = ARRAY_AT(struct site, plan->sites, i);
		uint32_t offset = site->cell | site->open_cell;
		if (offset)
			plan->cell_sites[plan->details[site->function].first_cell +
					 cell_index(offset)] = i;
	}
}

struct plan *plan_new(const struct code_map *map, const struct plan_options *options)
{
	struct plan *plan = g_new(struct plan, 1);
	uint32_t size = map->layout->high - map->layout->low;
	*plan = (struct plan){
		.map = map,
		.size = size,
		// With slack, so that looking a little past the end needs no check.
		.code = g_malloc0(size + 16),
		.marks = g_malloc0(size + 16),
		.functions = g_new0(struct agent_function, map->ranges->len),
		.details = g_new0(struct function_plan, map->ranges->len),
		.sites = g_array_sized_new(FALSE, FALSE, sizeof(struct site), size / 32),
		.site_plans = g_array_sized_new(FALSE, FALSE, sizeof(struct site_plan), size / 32),
		.loops = ARRAY_NEW(struct loop),
		.windows = ARRAY_NEW(struct window),
	};
	copy_code(plan);
	index_blocks(plan);
	choose_functions(plan, options);
	g_autoptr(GHashTable) pointers = pin_pointers(plan);
	scan_code(plan, pointers);

	// Every entry that is easy to patch is patched, in case its address is had in some way that
	// the scan does not know.
	for (uint32_t i = 0; i < map->ranges->len; i++)
		if (plan->functions[i].counted)
			place_entry(plan, i, false, false);
	do
		place_needed_entries(plan, options->traps);
	while (place_sites(plan, options->traps));
	lay_out_rows(plan);
	return plan;
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	g_free(plan->code);
	g_free(plan->marks);
	g_free(plan->blocks);
	g_free(plan->functions);
	g_free(plan->details);
	g_free(plan->cell_sites);
	g_array_unref(plan->sites);
	g_array_unref(plan->site_plans);
	g_array_unref(plan->loops);
	g_array_unref(plan->windows);
	g_free(plan);
}
