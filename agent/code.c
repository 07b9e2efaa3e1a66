// Looks up the code at an address or id: its module, function, site and unwind rule.
#include "agent/agent.h"

const struct agent_module *module_at(const struct arena *arena, uint64_t address)
{
	const struct agent_module *module = arena->modules->entries;
	for (uint64_t left = arena->modules->count; left; left--, module++)
		if (address - module->start < module->size)
			return module;
	return NULL;
}

const struct agent_module *module_of(const struct arena *arena, uint32_t code_id)
{
	const struct agent_module *module = arena->modules->entries;
	for (uint64_t left = arena->modules->count; left; left--, module++)
		if (code_id - module->code_id < module->size)
			return module;
	return NULL;
}

const struct agent_function *function_of(const struct arena *arena, uint32_t code_id)
{
	const struct agent_module *module = module_of(arena, code_id);
	if (!module)
		return NULL;
	uint32_t start = code_id - module->code_id;
	for (uint32_t low = 0, high = module->function_count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (module->functions[middle].start == start)
			return &module->functions[middle];
		if (module->functions[middle].start < start)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

const struct site *site_of(const struct arena *arena, uint32_t code_id)
{
	const struct agent_module *module = module_of(arena, code_id);
	if (!module)
		return NULL;
	uint32_t at = code_id - module->code_id;
	const struct site *site = site_before(module->sites, module->site_count, at);
	return site && site->at == at ? site : NULL;
}

uint32_t counted_function_at(const struct arena *arena, uint64_t address)
{
	const struct agent_module *module = module_at(arena, address);
	if (!module)
		return 0;
	uint32_t id = module->code_id + (address - module->start);
	const struct agent_function *function = function_of(arena, id);
	return function && function->counted ? id : 0;
}

// Searches .eh_frame_hdr, whose table holds pairs of offsets from itself: a function, its entry.
static bool find_entry(const struct agent_module *module, uint64_t address, struct cfi_entry *entry)
{
	const int32_t *header = module->eh_frame_header;
	if (!header)
		return false;
	const int32_t *table = header + 3;
	size_t low = 0;
	for (size_t high = (uint32_t)header[2]; low < high;) {
		size_t middle = low + (high - low) / 2;
		if ((uint64_t)header + table[2 * middle] <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	size_t offset = (uint64_t)header + table[2 * low - 1] - module->eh_frame.address;
	size_t found_at;
	return cfi_next_entry(&module->eh_frame, &offset, &found_at, entry) &&
	       address >= entry->start && address < entry->end;
}

static void describe_site(const struct agent_module *module, const struct site *site,
			  struct caller *caller)
{
	const struct agent_function *function = &module->functions[site->function];
	caller->function = module->code_id + function->start;
	caller->rule = site->rule;
	caller->counted = function->counted;
	caller->open_cell = site->open_cell;
	// A call whose callee is fixed can only reach another function's entry by a tail call.
	bool fixed = site->callee != NO_FUNCTION && !site->pointer && site->cell;
	if (!function->counted || fixed || site->rule.kind != FRAME_OFFSET)
		return;
	if (site->rule.base == CFI_SP)
		caller->path = PATH_SP;
	else if (site->rule.base == CFI_BP)
		caller->path = PATH_BP;
}

static void describe(const struct arena *arena, struct caller *caller)
{
	uint64_t address = caller->return_address - 1;
	const struct agent_module *module = module_at(arena, address);
	if (!module)
		return;
	uint32_t id = module->code_id + (address - module->start);
	const struct site *site = site_of(arena, id);
	struct cfi_entry entry;
	if (site && site->kind == SITE_CALL) {
		caller->site = id;
		describe_site(module, site, caller);
	} else if (!ends_with_call(agent_peek(caller->return_address - 8))) {
		// The kernel or makecontext put this address there.
		caller->rule.kind = FRAME_ROOT;
	} else if (find_entry(module, address, &entry)) {
		struct cfi_walk walk;
		cfi_start(&walk, &entry);
		caller->rule = cfi_rule_at(&walk, address);
		if (!entry.signal) {
			caller->site = id;
			caller->function = module->code_id + (entry.start - module->start);
		}
	}
}

const struct caller *caller_at(struct arena *arena, uint64_t return_address)
{
	static const struct caller none = {.rule.kind = FRAME_ROOT};
	if (!return_address)
		return &none;
	size_t set = (uint32_t)return_address * HASH_FACTOR >> 20 & (CALLER_SETS - 1);
	struct caller *ways = &arena->callers[2 * set];
	if (ways[1].return_address == return_address)
		return &ways[1];
	if (ways[0].return_address != return_address) {
		ways[1] = ways[0];
		ways[0] = (struct caller){.return_address = return_address, .path = PATH_SLOW};
		describe(arena, &ways[0]);
	}
	return &ways[0];
}
