#include "symbols/cfi.h"

#include <dwarf.h>

// Reads a pointer in one of the encodings that compilers use.
static uint64_t read_pointer(struct cursor *in, uint8_t encoding, uint64_t section_address)
{
	uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? section_address + in->pos : 0;
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + cursor_uint(in, 8);
	case DW_EH_PE_udata4:
		return base + cursor_uint(in, 4);
	case DW_EH_PE_sdata4:
		return base + cursor_int(in, 4);
	default:
		in->failed = true;
		return 0;
	}
}

// A cursor over the record at `offset`, just past its length.
static struct cursor open_record(const struct cfi_section *section, uint64_t offset)
{
	struct cursor in = {section->data, section->size};
	cursor_bytes(&in, offset);
	uint64_t length = cursor_uint(&in, 4);
	if (!length || length > cursor_left(&in))
		in.failed = true;
	else
		in.size = in.pos + length;
	return in;
}

// Fills in what `entry` shares with others, and returns its own augmentation's presence.
static bool read_common(struct cursor *in, struct cfi_entry *entry, uint8_t *encoding)
{
	cursor_bytes(in, 5); // The id and the version.
	const char *augmentation = cursor_string(in);
	entry->code_align = cursor_uleb(in);
	entry->data_align = cursor_sleb(in);
	cursor_uleb(in); // The return address's column.
	entry->signal = false;
	if (*augmentation != 'z') {
		in->failed |= *augmentation != '\0';
		return false;
	}
	uint64_t size = cursor_uleb(in);
	struct cursor data = *in;
	cursor_bytes(in, size);
	while (*++augmentation) {
		if (*augmentation == 'R')
			*encoding = cursor_uint(&data, 1);
		else if (*augmentation == 'L')
			cursor_bytes(&data, 1);
		else if (*augmentation == 'P')
			read_pointer(&data, cursor_uint(&data, 1), 0);
		else if (*augmentation == 'S')
			entry->signal = true;
	}
	in->failed |= data.failed;
	return true;
}

bool cfi_next_entry(const struct cfi_section *section, size_t *offset, size_t *found_at,
		    struct cfi_entry *entry)
{
	for (;;) {
		struct cursor in = open_record(section, *offset);
		if (in.failed)
			return false;
		*found_at = *offset;
		*offset = in.size;
		uint64_t back = cursor_uint(&in, 4);
		if (!back)
			continue;
		uint8_t encoding = DW_EH_PE_absptr;
		entry->initial = open_record(section, in.pos - 4 - back);
		bool augmented = read_common(&entry->initial, entry, &encoding);
		entry->start = read_pointer(&in, encoding, section->address);
		entry->end = entry->start + read_pointer(&in, encoding & 0x0f, 0);
		if (augmented)
			cursor_bytes(&in, cursor_uleb(&in));
		entry->program = in;
		if (!in.failed && !entry->initial.failed)
			return true;
	}
}

static struct cursor read_block(struct cursor *in)
{
	uint64_t size = cursor_uleb(in);
	size_t start = in->pos;
	cursor_bytes(in, size);
	return (struct cursor){in->data, in->pos, start};
}

// Recognises the expressions of a realigned stack and of the PLT.
static void define_by_expression(struct frame_rule *rule, struct cursor code)
{
	uint64_t base = cursor_uint(&code, 1) - DW_OP_breg0;
	rule->base = base;
	rule->offset = (int32_t)cursor_sleb(&code);
	rule->addend = 0;
	uint64_t next = cursor_uint(&code, 1);
	if (next == DW_OP_breg16) {
		rule->kind = FRAME_PLT;
		return;
	}
	if (cursor_left(&code) && cursor_uint(&code, 1) == DW_OP_plus_uconst)
		rule->addend = (int16_t)cursor_uleb(&code);
	bool whole = !code.failed && !cursor_left(&code);
	rule->kind = whole && base < CFI_PC && next == DW_OP_deref ? FRAME_INDIRECT : FRAME_UNKNOWN;
}

// `at` is an offset from the frame's address, or one of SAVED_*.
static void save(struct cfi_state *state, uint64_t reg, int64_t at)
{
	int16_t place = (int16_t)(at == (int16_t)at ? at : SAVED_LOST);
	if (reg == CFI_BP)
		state->rule.bp_at = place;
	else if (reg == CFI_BX)
		state->rule.bx_at = place;
	else if (reg == CFI_PC)
		state->return_kind = at == -8 ? FRAME_OFFSET : FRAME_UNKNOWN;
}

static void restore(struct cfi_walk *walk, uint64_t reg)
{
	const struct frame_rule *initial = &walk->initial.rule;
	save(&walk->state, reg,
	     reg == CFI_BP   ? initial->bp_at
	     : reg == CFI_BX ? initial->bx_at
			     : -8);
}

// Runs an instruction that says where a register is. False if `op` is no such instruction.
static bool run_register_op(struct cfi_walk *walk, struct cursor *in, unsigned op)
{
	struct cfi_state *state = &walk->state;
	uint64_t align = walk->entry.data_align;
	uint64_t reg = cursor_uleb(in);
	switch (op) {
	case DW_CFA_offset_extended:
		save(state, reg, (int64_t)(cursor_uleb(in) * align));
		return true;
	case DW_CFA_offset_extended_sf:
		save(state, reg, (int64_t)(cursor_sleb(in) * align));
		return true;
	case DW_CFA_restore_extended:
		restore(walk, reg);
		return true;
	case DW_CFA_same_value:
		save(state, reg, SAVED_IN_PLACE);
		return true;
	case DW_CFA_undefined:
		save(state, reg, SAVED_LOST);
		if (reg == CFI_PC)
			state->return_kind = FRAME_ROOT;
		return true;
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		cursor_uleb(in);
		save(state, reg, SAVED_LOST);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression: {
		struct cursor code = read_block(in);
		bool at_bp = op == DW_CFA_expression && cursor_left(&code) == 2 &&
			     cursor_uint(&code, 2) == DW_OP_breg6;
		save(state, reg, at_bp ? SAVED_AT_BP : SAVED_LOST);
		return true;
	}
	default:
		return op == DW_CFA_GNU_args_size;
	}
}

// Runs one instruction, and returns how far it advances the address, in code units.
static uint64_t run_op(struct cfi_walk *walk, struct cursor *in)
{
	struct frame_rule *rule = &walk->state.rule;
	uint64_t align = walk->entry.data_align;
	unsigned op = in->data[in->pos++];
	switch (op < 0x40 ? op : op & 0xc0) {
	case DW_CFA_nop:
		break;
	case DW_CFA_advance_loc:
		return op & 0x3f;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		return cursor_uint(in, 1U << (op - DW_CFA_advance_loc1));
	case DW_CFA_offset:
		save(&walk->state, op & 0x3f, (int64_t)(cursor_uleb(in) * align));
		break;
	case DW_CFA_restore:
		restore(walk, op & 0x3f);
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
		rule->kind = FRAME_OFFSET;
		rule->base = cursor_uleb(in);
		if (op != DW_CFA_def_cfa_register)
			rule->offset = (int32_t)(op == DW_CFA_def_cfa ? cursor_uleb(in)
								      : cursor_sleb(in) * align);
		break;
	case DW_CFA_def_cfa_offset:
		rule->offset = (int32_t)cursor_uleb(in);
		break;
	case DW_CFA_def_cfa_offset_sf:
		rule->offset = (int32_t)(cursor_sleb(in) * align);
		break;
	case DW_CFA_def_cfa_expression:
		define_by_expression(rule, read_block(in));
		break;
	case DW_CFA_remember_state:
		if (walk->depth == CFI_REMEMBERED)
			in->failed = true;
		else
			walk->remembered[walk->depth++] = walk->state;
		break;
	case DW_CFA_restore_state:
		if (!walk->depth)
			in->failed = true;
		else
			walk->state = walk->remembered[--walk->depth];
		break;
	default:
		if (!run_register_op(walk, in, op))
			in->failed = true;
	}
	return 0;
}

void cfi_start(struct cfi_walk *walk, const struct cfi_entry *entry)
{
	walk->entry = *entry;
	walk->until = entry->start;
	walk->state = walk->initial = (struct cfi_state){0};
	walk->depth = 0;
	while (cursor_left(&walk->entry.initial))
		run_op(walk, &walk->entry.initial);
	walk->entry.program.failed |= walk->entry.initial.failed;
	walk->initial = walk->state;
}

struct frame_rule cfi_rule_at(struct cfi_walk *walk, uint64_t address)
{
	struct cursor *in = &walk->entry.program;
	while (walk->until <= address && cursor_left(in))
		walk->until += run_op(walk, in) * walk->entry.code_align;
	struct frame_rule rule = walk->state.rule;
	if (walk->entry.signal || walk->state.return_kind == FRAME_ROOT)
		rule.kind = FRAME_ROOT;
	else if (in->failed || walk->state.return_kind != FRAME_OFFSET || rule.base >= CFI_PC)
		rule.kind = FRAME_UNKNOWN;
	return rule;
}
