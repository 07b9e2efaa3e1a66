// The code that counts, as stubs hold it. It changes the flags, and the stack below its pointer.
#include "patch/agent_code.h"
#include "patch/x86_64/emit.h"

enum {
	AX = 0,
	CX = 1,
	GS = 0x65,
	PUSHED = 16, // rax and rcx.
};

static uint32_t function_id(const struct emitter *out, uint32_t function)
{
	return out->image->options.code_id + out->plan->functions[function].start;
}

// The ModRM and what follows it, for `reg` and [base + offset].
static void emit_address(struct emitter *out, unsigned reg, unsigned base, int32_t offset)
{
	bool small = offset == (int8_t)offset;
	EMIT(out, (small ? 0x40 : 0x80) | reg << 3 | base);
	if (base == REG_SP)
		EMIT(out, 0x24);
	if (small)
		EMIT(out, (uint8_t)offset);
	else
		emit_word(out, offset);
}

static void emit_lea(struct emitter *out, unsigned reg, unsigned base, int32_t offset)
{
	EMIT(out, 0x8d);
	emit_address(out, reg, base, offset);
}

static void emit_slot_index(struct emitter *out)
{
	EMIT(out, 0x81, 0xe1); // and ecx, mask
	emit_word(out, out->image->options.slot_mask);
}

static uint8_t *emit_short_jump(struct emitter *out, uint8_t opcode)
{
	EMIT(out, opcode, 0);
	return out->next;
}

// ecx = the stack pointer at the caller's entry.
static void emit_caller_sp(struct emitter *out, const struct site *site)
{
	const struct frame_rule *rule = &site->rule;
	unsigned base = rule->base == CFI_SP ? REG_SP : REG_BP;
	int32_t offset = rule->offset;
	if (base == REG_SP)
		offset += site->kind == SITE_CALL ? PUSHED + 8 : PUSHED;
	if (rule->kind == FRAME_INDIRECT) {
		EMIT(out, 0x8b); // mov ecx, [base + offset]
		emit_address(out, CX, base, offset);
		emit_lea(out, CX, CX, rule->addend - 8);
	} else {
		emit_lea(out, CX, base, offset - 8);
	}
}

void emit_site_count(struct emitter *out, const struct site *site, uint8_t *slow_jumps[3])
{
	EMIT(out, 0x51); // push rcx
	emit_caller_sp(out, site);
	emit_lea(out, AX, CX, (int32_t)function_id(out, site->function));
	emit_slot_index(out);
	EMIT(out, GS, 0x39, 0x01); // cmp gs:[rcx], eax
	slow_jumps[0] = emit_short_jump(out, 0x75);
	EMIT(out, GS, 0x8b, 0x41, offsetof(struct slot, node)); // mov eax, gs:[rcx + node]
	if (out->plan->functions[site->callee].leaf) {
		EMIT(out, GS, 0x48, 0xff); // inc qword gs:[rax + cell]
		emit_address(out, 0, AX, site->cell);
		slow_jumps[1] = slow_jumps[2] = NULL;
	} else {
		EMIT(out, GS, 0x83); // sub dword gs:[rax + cell], 1
		emit_address(out, 5, AX, site->cell);
		EMIT(out, 1);
		slow_jumps[1] = emit_short_jump(out, 0x72);
		EMIT(out, GS, 0x8b); // mov eax, gs:[rax + cell + child]
		emit_address(out, AX, AX, (int32_t)(site->cell + offsetof(union cell, child)));
		EMIT(out, 0x48, 0xc1, 0xe0, 32); // shl rax, 32
		slow_jumps[2] = emit_short_jump(out, 0x74);
		emit_lea(out, CX, REG_SP, (int32_t)(PUSHED + function_id(out, site->callee)));
		EMIT(out, 0x48, 0x09, 0xc8); // or rax, rcx
		emit_lea(out, CX, REG_SP, PUSHED);
		emit_slot_index(out);
		EMIT(out, GS, 0x48, 0x89, 0x01); // mov gs:[rcx], rax
	}
	EMIT(out, 0x59, 0x58); // pop rcx; pop rax
}

void emit_site_fallback(struct emitter *out, const struct site *site, uint8_t *const slow_jumps[3],
			uint32_t resume)
{
	for (int i = 0; i < 3 && slow_jumps[i]; i++) {
		g_assert(out->next - slow_jumps[i] <= INT8_MAX);
		slow_jumps[i][-1] = out->next - slow_jumps[i];
	}
	EMIT(out, 0xe8);
	emit_distance(out, agent_exports()->site_hook);
	uint32_t after_call = emit_position(out);
	EMIT(out, 0xeb, (uint8_t)(resume - 2 - (after_call + 2))); // To the two pops.
	emit_word(out,
		  out->image->sites_at + site_label(out->plan, site) * sizeof(*site) - after_call);
}

void emit_entry_count(struct emitter *out, uint32_t function)
{
	EMIT(out, 0x50, 0x51, 0xb8); // push rax; push rcx; mov eax, id
	emit_word(out, function_id(out, function));
	EMIT(out, 0x48, 0x8d, 0x0d); // lea rcx, [function]
	emit_distance_to_code(out, out->plan->functions[function].start);
	EMIT(out, 0xe8);
	emit_distance(out, agent_exports()->entry_hook);
	EMIT(out, 0x59, 0x58);
}

// mov gs:[field], reg
static void emit_store(struct emitter *out, int32_t field, unsigned reg)
{
	EMIT(out, GS, reg >= 8 ? 0x4c : 0x48, 0x89, (reg & 7) << 3 | 4, 0x25);
	emit_word(out, field);
}

static void emit_store_constant(struct emitter *out, int32_t field, uint32_t value)
{
	EMIT(out, GS, 0xc7, 0x04, 0x25);
	emit_word(out, field);
	emit_word(out, value);
}

// Until the loader binds it, a GOT entry holds what the file does, which leads to the loader.
static void emit_bound_target(struct emitter *out, const struct site *site)
{
	const struct layout *layout = out->plan->map->layout;
	struct cursor word = layout_bytes(layout, layout->low + site->pointer);
	EMIT(out, 0x48, 0x8d, 0x05); // lea rax, [unbound]
	emit_distance_to_code(out, (int64_t)(cursor_uint(&word, 8) - layout->low));
	EMIT(out, 0x48, 0x2b, 0x05); // sub rax, [pointer]
	emit_distance_to_code(out, site->pointer);
	EMIT(out, 0x74, 7, 0x48, 0x8b, 0x05); // jz over; mov rax, [pointer]
	emit_distance_to_code(out, site->pointer);
}

// An indirect jump may be a switch, so this keeps the flags and the red zone for those.
static void emit_mark_target(struct emitter *out, const struct site *site)
{
	const struct site_plan *details = plan_site_details(out->plan, site);
	const uint8_t *code = out->plan->code + details->start;
	struct insn jump;
	decode(code, site->at + 1 - details->start, &jump);
	if (insn_operand(&jump) >= 0) {
		emit_store(out, ARENA_MARK_TARGET, insn_operand(&jump));
		return;
	}
	bool step_over = !site->pointer && insn_base(&jump, code) != REG_SP;
	if (step_over)
		EMIT(out, 0x48, 0x8d, 0x64, 0x24, 0x80); // lea rsp, [rsp - 128]
	if (details->direct) {
		EMIT(out, 0x50);
		if (site->pointer) {
			emit_bound_target(out, site);
		} else {
			EMIT(out, 0x48, 0x8d, 0x05); // lea rax, [target]
			emit_distance_to_code(out, details->target);
		}
		emit_store(out, ARENA_MARK_TARGET, AX);
		EMIT(out, 0x58);
	} else {
		emit_with_operand(out, details->start, 6); // push
		EMIT(out, GS, 0x8f, 0x04, 0x25);	   // pop gs:[target]
		emit_word(out, ARENA_MARK_TARGET);
	}
	if (step_over)
		EMIT(out, 0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0); // lea rsp, [rsp + 128]
}

void emit_mark(struct emitter *out, const struct site *site)
{
	emit_mark_target(out, site);
	if (site->pointer) {
		EMIT(out, 0xff, 0x34, 0x24, GS, 0x8f, 0x04, 0x25); // push [rsp]; pop gs:[return]
		emit_word(out, ARENA_MARK_RETURN);
	}
	emit_store(out, ARENA_MARK_SP, REG_SP);
	emit_store_constant(out, ARENA_MARK_SITE, out->image->options.code_id + site->at);
	emit_store_constant(out, ARENA_MARK_CELL, site->open_cell);
	emit_store_constant(out, ARENA_MARK_FUNCTION, function_id(out, site->function));
}
