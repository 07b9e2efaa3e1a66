// Copies instructions to another address, with the same effect.
#include "patch/x86_64/emit.h"

static void emit_moved(struct emitter *out, uint32_t at, const struct insn *insn)
{
	uint8_t *copy = out->next;
	emit_bytes(out, out->plan->code + at, insn->length);
	if (!insn->rip_relative)
		return;
	int64_t moved_by = out->image->options.distance + emit_position(out) - (at + insn->length);
	uint32_t displacement = insn->displacement - moved_by;
	memcpy(copy + insn->modrm_at + 1, &displacement, sizeof(displacement));
}

void emit_with_operand(struct emitter *out, uint32_t at, unsigned extension)
{
	struct insn insn;
	decode(out->plan->code + at, out->plan->size + 16 - at, &insn);
	uint8_t *copy = out->next;
	emit_moved(out, at, &insn);
	copy[insn.modrm_at] = (insn.modrm & 0xc7) | extension << 3;
}

static void emit_label(struct emitter *out, uint32_t label)
{
	struct fixup fixup = {emit_position(out), label};
	g_array_append_val(out->fixups, fixup);
	emit_word(out, 0);
}

uint32_t loop_label(const struct plan *plan, uint32_t function, uint32_t target)
{
	uint32_t index = plan->details[function].window;
	if (index == NO_WINDOW)
		return UINT32_MAX;
	const struct window *window = ARRAY_AT(struct window, plan->windows, index);
	uint32_t offset = target - window->start;
	return window->link != LINK_NONE && offset < WINDOW_LABELS && target < window->end
		       ? window_label(plan, index, offset)
		       : UINT32_MAX;
}

// Pushes the original's return address, so that unwinders and the callee see what they always did.
static void emit_return_address(struct emitter *out, uint32_t address)
{
	EMIT(out, 0x50);		   // push rax
	emit_origin(out, ORIGIN_NONE);	   // The stack is no longer as the original's rule has it.
	EMIT(out, 0x50, 0x48, 0x8d, 0x05); // push rax; lea rax, [address]
	emit_distance_to_code(out, address);
	EMIT(out, 0x48, 0x89, 0x44, 0x24, 8, 0x58); // mov [rsp + 8], rax; pop rax
}

static void emit_transfer(struct emitter *out, uint32_t function, uint32_t at,
			  const struct insn *insn)
{
	const struct plan *plan = out->plan;
	uint32_t end = at + insn->length;
	if (insn_is_call(insn))
		emit_return_address(out, end);
	const struct site *site = plan_site_at(plan, at);
	uint32_t target = end + insn->immediate, label = UINT32_MAX;
	if (site && site_has_stub(plan, site))
		label = site_label(plan, site);
	else if (!site && insn->branches)
		label = loop_label(plan, function, target);
	if (label == UINT32_MAX && !insn->branches) {
		emit_with_operand(out, at, 4); // jmp
		return;
	}
	if (insn->flow == FLOW_BRANCH)
		EMIT(out, 0x0f, 0x80 | (insn->opcode & 15));
	else
		EMIT(out, 0xe9);
	if (label == UINT32_MAX)
		emit_distance_to_code(out, (int32_t)target);
	else
		emit_label(out, label);
}

void emit_window(struct emitter *out, uint32_t index, bool labelled)
{
	const struct plan *plan = out->plan;
	const struct window *window = ARRAY_AT(struct window, plan->windows, index);
	struct insn insn;
	for (uint32_t at = window->start; at < window->end; at += insn.length) {
		decode(plan->code + at, plan->size + 16 - at, &insn);
		if (labelled && at - window->start < WINDOW_LABELS)
			out->labels[window_label(plan, index, at - window->start)] =
				emit_position(out);
		emit_origin(out, at);
		if (insn.flow <= FLOW_FAULT || insn.flow == FLOW_RETURN)
			emit_moved(out, at, &insn);
		else
			emit_transfer(out, window->function, at, &insn);
	}
	if (window->falls_through) {
		emit_origin(out, window->end);
		EMIT(out, 0xe9);
		emit_distance_to_code(out, window->end);
	}
}
