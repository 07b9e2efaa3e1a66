// Decodes a binary's code, and finds out how control can reach each instruction.
#include "patch/plan.h"
#include "patch/x86_64/decode.h"

#include <asm/prctl.h>
#include <asm/unistd.h>
#include <string.h>

// No entry window has an instruction that starts later than this.
enum {
	ENTRY_BYTES = 5
};

struct scan {
	struct plan *plan;
	const struct layout *layout;
	GHashTable *pointers;
	GArray *tables;	  // Of uint64_t: the data that the range refers to.
	GArray *paddings; // Of uint32_t: where nops follow the end of a block.

	// The range being read.
	const struct code_range *range;
	struct function_plan *details;
	struct rule_reader rules;
	uint32_t at, end; // Of the instruction.
	struct insn insn;
	int sum_register; // The last 64-bit addition's result, and where it ended.
	uint32_t sum_end;
	uint32_t data_from; // The first place in the range that the range itself refers to.
	bool jumps_by_table, names_gs_call, names_arch_prctl;
};

static void pin(struct plan *plan, uint64_t at)
{
	if (at < plan->size)
		plan->marks[at] |= MARK_PINNED;
}

static uint32_t owner_at(const struct scan *scan, uint64_t at)
{
	if (at >= scan->range->start && at < scan->range->end)
		return scan->range->owner;
	uint32_t index = plan_range_at(scan->plan, at);
	return index == NO_RANGE ? NO_FUNCTION : code_map_range(scan->plan->map, index)->owner;
}

// The function that starts at `at`, or NO_FUNCTION.
static uint32_t function_at(const struct scan *scan, uint64_t at)
{
	if (at >= scan->plan->size || !(scan->plan->marks[at] & MARK_FUNCTION))
		return NO_FUNCTION;
	uint32_t owner = owner_at(scan, at);
	const struct code_range *range = code_map_range(scan->plan->map, owner);
	return range->start == at && !range->plt ? owner : NO_FUNCTION;
}

// The position of the GOT entry that the PLT entry at `at` jumps through, or 0.
static int64_t plt_pointer(const struct scan *scan, uint64_t at)
{
	const struct plan *plan = scan->plan;
	uint32_t owner = owner_at(scan, at);
	if (owner == NO_FUNCTION || !code_map_range(plan->map, owner)->plt)
		return 0;
	struct insn insn;
	for (int i = 0; i < 3 && decode(plan->code + at, plan->size - at, &insn); i++) {
		at += insn.length;
		if (insn.flow != FLOW_NEXT)
			return insn.flow == FLOW_JUMP_INDIRECT && insn.rip_relative
				       ? (int64_t)at + insn.displacement
				       : 0;
	}
	return 0;
}

static void add_site(struct scan *scan, enum site_kind kind, struct frame_rule rule,
		     uint32_t callee)
{
	struct plan *plan = scan->plan;
	const struct insn *insn = &scan->insn;
	struct site_plan details = {scan->at, scan->end + insn->immediate, insn->branches};
	int64_t pointer = 0;
	if (insn->branches && callee == NO_FUNCTION)
		pointer = plt_pointer(scan, details.target);
	else if (insn->rip_relative && insn->segment != 0x64)
		pointer = (int64_t)scan->end + insn->displacement;
	if (pointer != (int32_t)pointer)
		pointer = 0;
	gpointer likely =
		pointer ? g_hash_table_lookup(scan->pointers,
					      GSIZE_TO_POINTER(scan->layout->low + pointer))
			: NULL;
	if (likely)
		callee = function_at(scan, GPOINTER_TO_SIZE(likely) - scan->layout->low);
	struct site site = {scan->end - 1, scan->range->owner, callee, (int32_t)pointer, rule, 0,
			    kind};
	g_array_append_val(plan->sites, site);
	g_array_append_val(plan->site_plans, details);
	scan->details->has_sites = true;
}

static void scan_call(struct scan *scan)
{
	uint32_t callee = NO_FUNCTION;
	if (scan->insn.branches) {
		uint64_t target = scan->end + scan->insn.immediate;
		callee = function_at(scan, target);
		if (callee == NO_FUNCTION)
			pin(scan->plan, target);
		if (callee == NO_FUNCTION && target != scan->end &&
		    owner_at(scan, target) == scan->range->owner)
			plan_give_up(scan->plan, scan->range->owner,
				     "it calls into its own middle");
	}
	add_site(scan, SITE_CALL, rule_reader_at(&scan->rules, scan->at), callee);
	// A call that never returns may be the last thing before another function.
	if (scan->end < scan->range->end)
		pin(scan->plan, scan->end);
}

static void scan_jump(struct scan *scan)
{
	struct plan *plan = scan->plan;
	uint32_t function = scan->range->owner;
	uint64_t target = scan->end + scan->insn.immediate;
	if (owner_at(scan, target) == function) {
		plan->marks[target] |= scan->insn.flow == FLOW_FIXED ? MARK_PINNED : MARK_TARGET;
		struct loop loop = {function, scan->at, target};
		if (target - plan->functions[function].start < ENTRY_BYTES)
			g_array_append_val(plan->loops, loop);
		return;
	}
	uint32_t callee = function_at(scan, target);
	struct frame_rule rule = rule_reader_at(&scan->rules, scan->at);
	bool tail_call = frame_is_empty(&rule) && scan->insn.flow != FLOW_FIXED;
	if (tail_call && (callee != NO_FUNCTION || plt_pointer(scan, target))) {
		add_site(scan, SITE_JUMP, rule, callee);
		return;
	}
	pin(plan, target);
	if (callee != NO_FUNCTION)
		plan_give_up(plan, callee, "other code jumps to it without calling it");
}

// `jmp *table(,reg,8)`, with entries in this function.
static bool read_absolute_table(struct scan *scan)
{
	const struct insn *insn = &scan->insn;
	if (insn->modrm != 0x24 || insn_base(insn, scan->plan->code + scan->at) >= 0)
		return false;
	struct cursor in = layout_bytes(scan->layout, (uint32_t)insn->displacement);
	bool cases = false;
	for (;;) {
		uint64_t target = cursor_uint(&in, 8) - scan->layout->low;
		if (in.failed || owner_at(scan, target) != scan->range->owner ||
		    function_at(scan, target) != NO_FUNCTION)
			return cases;
		cases = true;
		pin(scan->plan, target);
	}
}

static void scan_indirect_jump(struct scan *scan)
{
	const struct insn *insn = &scan->insn;
	struct frame_rule rule = rule_reader_at(&scan->rules, scan->at);
	bool summed = insn_operand(insn) == scan->sum_register && scan->at - scan->sum_end < 16;
	bool is_switch = read_absolute_table(scan) || summed || insn->segment == 0x3e; // notrack
	scan->jumps_by_table |= !insn->rip_relative;
	scan->details->frameless |= frame_is_empty(&rule) && !insn->rip_relative;
	if (frame_is_empty(&rule) && !is_switch)
		add_site(scan, SITE_JUMP, rule, NO_FUNCTION);
}

static void scan_reference(struct scan *scan, uint64_t target)
{
	uint32_t owner = target < scan->plan->size ? owner_at(scan, target) : NO_FUNCTION;
	if (owner == NO_FUNCTION) {
		uint64_t address = scan->layout->low + target;
		g_array_append_val(scan->tables, address);
		return;
	}
	pin(scan->plan, target);
	// A label's address may be the base for a table of differences.
	if (owner == scan->range->owner && target != scan->plan->functions[owner].start)
		scan->details->opaque = true;
}

static void scan_plain(struct scan *scan)
{
	const struct insn *insn = &scan->insn;
	uint64_t operand = (int64_t)scan->end + insn->displacement;
	if (insn->rip_relative && operand > scan->range->start)
		scan->data_from = MIN(scan->data_from, operand);
	if (insn->opcode == 0x8d && insn->rip_relative) {
		scan_reference(scan, operand);
	} else if (insn->immediate_size >= 4) {
		if (scan->layout->fixed && insn->immediate - scan->layout->low < scan->plan->size)
			pin(scan->plan, insn->immediate - scan->layout->low);
		// As the first argument of arch_prctl, or the second of syscall.
		scan->names_gs_call |=
			(insn->opcode == 0xbf || insn->opcode == 0xbe) &&
			(insn->immediate == ARCH_SET_GS || insn->immediate == ARCH_GET_GS);
		scan->names_arch_prctl |= insn->immediate == __NR_arch_prctl;
	} else if ((insn->opcode == 0x01 || insn->opcode == 0x03) && insn->rex & REX_W) {
		scan->sum_register =
			insn->opcode == 0x01 ? insn_operand(insn) : (int)insn_reg(insn);
		scan->sum_end = scan->end;
	} else if (insn->opcode == 0x1ae && insn->modrm >= 0xc0 && (insn->modrm & 0x28) == 0x08 &&
		   scan->plan->code[scan->at] == 0xf3) {
		scan->plan->uses_gs = true; // rdgsbase or wrgsbase
	}
}

// Follows one entry of what may be a table of offsets. False if it does not look like one.
static bool read_table_entry(struct scan *scan, uint64_t target)
{
	struct plan *plan = scan->plan;
	uint32_t function = scan->range->owner;
	if (scan->jumps_by_table &&
	    (target == scan->range->end || owner_at(scan, target) == function)) {
		if (target == plan->functions[function].start && scan->details->frameless)
			plan_give_up(plan, function, "a jump table leads to its first byte");
		if (target != plan->functions[function].start)
			pin(plan, target);
		return true;
	}
	bool is_function = target < plan->size && plan->marks[target] & MARK_FUNCTION;
	// In stripped code, a case may lie in a cold part that we could not tell for one.
	uint32_t range = scan->jumps_by_table ? plan_range_at(plan, target) : NO_RANGE;
	if (is_function || (range != NO_RANGE && !code_map_range(plan->map, range)->symbol))
		pin(plan, target);
	return is_function;
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

// Any data that the range refers to may be a table of offsets from itself: of a switch's cases, or
// of functions. Its length is not known, but it ends before the next.
static void read_relative_tables(struct scan *scan)
{
	if (scan->jumps_by_table)
		g_array_sort(scan->tables, by_address);
	ARRAY_EACH(uint64_t, table, scan->tables) {
		struct cursor in = layout_bytes(scan->layout, *table);
		if (scan->jumps_by_table && table + 1 < table_end)
			in.size = MIN(in.size, table[1] - table[0]);
		int patience = scan->jumps_by_table ? 8 : 1;
		for (int misses = 0; misses < patience && cursor_left(&in) >= 4;) {
			uint64_t target = *table + cursor_int(&in, 4) - scan->layout->low;
			misses = read_table_entry(scan, target) ? 0 : misses + 1;
		}
	}
}

// In bytes that cannot be decoded, any four may be the distance to a function.
static void scan_unknown(struct scan *scan, uint32_t start, uint32_t end)
{
	struct plan *plan = scan->plan;
	for (uint32_t at = start; at + 4 <= end; at++) {
		int32_t word;
		memcpy(&word, plan->code + at, sizeof(word));
		uint64_t targets[] = {(int64_t)at + 4 + word, word - scan->layout->low};
		for (int i = 0; i <= scan->layout->fixed; i++)
			if (word && targets[i] < plan->size &&
			    plan->marks[targets[i]] & MARK_FUNCTION)
				pin(plan, targets[i]);
	}
}

// Between functions. A long gap may hold whole sections of data.
static void scan_gap(struct scan *scan, uint32_t start, uint32_t end)
{
	const struct elf_file *file = scan->layout->file;
	if (end - start < 4096 || !file->section_count) {
		scan_unknown(scan, start, end);
		return;
	}
	for (size_t i = 0; i < file->section_count; i++) {
		uint64_t at = file->sections[i].address - scan->layout->low;
		if (file->sections[i].flags & SHF_EXECINSTR && at < end)
			scan_unknown(scan, MAX(start, at), MIN(end, at + file->sections[i].size));
	}
}

static void scan_instruction(struct scan *scan)
{
	const struct insn *insn = &scan->insn;
	scan->plan->marks[scan->at] |= MARK_INSTRUCTION;
	if (insn->flow == FLOW_NEXT)
		scan_plain(scan);
	else if (insn_is_call(insn))
		scan_call(scan);
	else if (insn->branches)
		scan_jump(scan);
	else if (insn->flow == FLOW_JUMP_INDIRECT)
		scan_indirect_jump(scan);
	if (insn_ends_block(insn))
		g_array_append_val(scan->paddings, scan->end);
}

// A function is entered by a call, with nothing in the flags. Other code only looks like one.
static void check_entry(struct scan *scan)
{
	struct frame_rule rule = rule_reader_at(&scan->rules, scan->range->start);
	struct insn first;
	if (!frame_is_empty(&rule))
		plan_give_up(scan->plan, scan->range->owner, NULL);
	else if (decode(scan->plan->code + scan->range->start, 16, &first) &&
		 insn_is_conditional(&first))
		plan_give_up(scan->plan, scan->range->owner, "it takes the flags from its caller");
}

// False if some of it is no code.
static bool scan_range(struct scan *scan, uint32_t next_start)
{
	struct plan *plan = scan->plan;
	const struct code_range *range = scan->range;
	bool runs_on = false, gs = false;
	if (range->start == plan->functions[range->owner].start)
		check_entry(scan);
	for (scan->at = range->start; scan->at < range->end; scan->at = scan->end) {
		if (!decode(plan->code + scan->at, plan->size + 16 - scan->at, &scan->insn))
			return false;
		scan->end = scan->at + scan->insn.length;
		if (scan->end > range->end)
			return false;
		scan_instruction(scan);
		gs |= scan->insn.segment == 0x65 && scan->at < scan->data_from;
		if (scan->insn.flow != FLOW_PADDING)
			runs_on = scan->insn.flow == FLOW_NEXT || scan->insn.flow == FLOW_BRANCH;
	}
	if (runs_on)
		pin(plan, next_start);
	read_relative_tables(scan);
	// With no indirect jump, that place is no label, but constants among assembly code.
	for (uint32_t at = scan->data_from; at < range->end && !scan->jumps_by_table; at++)
		plan->marks[at] |= MARK_FROZEN;
	plan->uses_gs |=
		gs || (scan->names_gs_call &&
		       (scan->names_arch_prctl || layout_links(scan->layout, "arch_prctl") ||
			elf_file_symbol_address(scan->layout->file, "arch_prctl")));
	return true;
}

// Marks the nops from `at` on as free, as far as nothing leads to them.
static void free_padding(struct plan *plan, uint32_t at)
{
	struct insn insn;
	while (!(plan->marks[at] & (MARK_TARGET | MARK_PINNED | MARK_FUNCTION | MARK_FROZEN)) &&
	       at < plan->size && decode(plan->code + at, plan->size + 16 - at, &insn) &&
	       (insn.flow == FLOW_PADDING || insn.opcode == 0xcc)) {
		// Inside a function, a one-byte nop is likely an exception's landing pad.
		if (plan->marks[at] & MARK_INSTRUCTION) {
			uint32_t range = plan_range_at(plan, at);
			if (insn.opcode == 0x90 && insn.length == 1)
				return;
			if (plan->details[code_map_range(plan->map, range)->owner].opaque)
				return;
		}
		for (uint32_t end = at + insn.length; at < end; at++) {
			if (at == plan->size || plan->marks[at] & MARK_FUNCTION)
				return;
			plan->marks[at] = MARK_FREE;
		}
	}
}

static int by_function(const void *a, const void *b)
{
	return COMPARE(((const struct loop *)a)->function, ((const struct loop *)b)->function);
}

void scan_code(struct plan *plan, GHashTable *pointers)
{
	g_autoptr(GArray) tables = ARRAY_NEW(uint64_t);
	g_autoptr(GArray) paddings = ARRAY_NEW(uint32_t);
	struct scan scan = {plan, plan->map->layout, pointers, tables, paddings};
	uint32_t covered = 0;
	ARRAY_EACH(const struct code_range, range, plan->map->ranges) {
		scan_gap(&scan, covered, range->start);
		covered = range->end;
		if (range->plt)
			continue;
		scan.range = range;
		scan.details = &plan->details[range->owner];
		scan.sum_register = INT_MAX;
		scan.data_from = range->end;
		scan.jumps_by_table = scan.names_gs_call = scan.names_arch_prctl = false;
		g_array_set_size(tables, 0);
		uint32_t sites = plan->sites->len, ends = paddings->len;
		rule_reader_init(&scan.rules, plan->map, range);
		if (!scan_range(&scan, range + 1 < range_end ? range[1].start : plan->size)) {
			plan_give_up(plan, range->owner, "some of it could not be decoded");
			g_array_set_size(plan->sites, sites);
			g_array_set_size(plan->site_plans, sites);
			g_array_set_size(paddings, ends);
			scan_unknown(&scan, range->start, range->end);
		}
		rule_reader_clear(&scan.rules);
	}
	scan_gap(&scan, covered, plan->size);
	ARRAY_EACH(uint32_t, end, paddings)
		free_padding(plan, *end);
	g_array_sort(plan->loops, by_function);
}
