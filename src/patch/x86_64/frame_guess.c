#include "patch/x86_64/frame_guess.h"

#include "patch/x86_64/decode.h"

#include <glib.h>

static bool frame_is_by_sp(const struct frame_rule *rule)
{
	return rule->kind == FRAME_OFFSET && rule->base == CFI_SP;
}

static void move_sp(struct frame_guess *guess, int64_t down)
{
	guess->depth = (int32_t)((uint32_t)guess->depth + (uint32_t)down);
	if (guess->rule.base == CFI_SP)
		guess->rule.offset = guess->depth;
}

static void push(struct frame_guess *guess, int reg)
{
	move_sp(guess, 8);
	int16_t *saved = reg == REG_BP ? &guess->rule.bp_at : reg == 3 ? &guess->rule.bx_at : NULL;
	if (saved && !*saved && (guess->rule.base == CFI_SP || guess->rule.base == CFI_BP) &&
	    guess->depth < INT16_MAX)
		*saved = (int16_t)-guess->depth;
}

static void pop(struct frame_guess *guess, int reg)
{
	if (reg == REG_BP && guess->rule.bp_at == -guess->depth) {
		guess->rule.bp_at = SAVED_IN_PLACE;
		guess->rule.base = CFI_SP;
	} else if (reg == 3 && guess->rule.bx_at == -guess->depth) {
		guess->rule.bx_at = SAVED_IN_PLACE;
	}
	move_sp(guess, -8);
}

// rsp = rbp + `above`.
static void reset_sp(struct frame_guess *guess, int32_t above)
{
	if (guess->rule.base == CFI_BP)
		guess->depth = (int32_t)((int64_t)guess->rule.offset - above);
	else
		guess->rule.kind = FRAME_UNKNOWN;
}

// Applies a 64-bit instruction that sets rsp.
static void set_sp(struct frame_guess *guess, const struct insn *insn, const uint8_t *code)
{
	bool by_constant = insn->opcode == 0x81 || insn->opcode == 0x83;
	if (by_constant && insn_reg(insn) == 5)
		move_sp(guess, insn->immediate);
	else if (by_constant && insn_reg(insn) == 0)
		move_sp(guess, -insn->immediate);
	else if (insn->opcode == 0x8d && insn_base(insn, code) == REG_SP)
		move_sp(guess, -(int64_t)insn->displacement);
	else if (insn->opcode == 0x8d && insn_base(insn, code) == REG_BP)
		reset_sp(guess, insn->displacement);
	else if (insn->opcode == 0x89 && insn_reg(insn) == REG_BP)
		reset_sp(guess, 0);
	else if (guess->rule.base == CFI_SP)
		guess->rule.kind = FRAME_UNKNOWN;
}

static bool sets_sp(const struct insn *insn)
{
	switch (insn->opcode) {
	case 0x81:
	case 0x83:
		return insn_operand(insn) == REG_SP && insn_reg(insn) != 7; // Not a comparison.
	case 0x01:
	case 0x21:
	case 0x29:
	case 0x89:
		return insn_operand(insn) == REG_SP;
	case 0x03:
	case 0x2b:
	case 0x8b:
	case 0x8d:
		return insn_reg(insn) == REG_SP;
	default:
		return false;
	}
}

// gcc realigns a stack thus: `lea ANCHOR, [rsp + N]`, `and rsp, -32`, a frame by rbp, and then
// `push ANCHOR`. It leaves with `lea rsp, [ANCHOR - N]`. False if `insn` is no part of that.
static bool apply_realignment(struct frame_guess *guess, const struct insn *insn,
			      const uint8_t *code)
{
	struct frame_rule *rule = &guess->rule;
	bool lea = insn->opcode == 0x8d, realigned = guess->anchor && rule->base == guess->anchor;
	if (lea && insn_base(insn, code) == REG_SP && insn->displacement == guess->depth &&
	    frame_is_by_sp(rule) && insn_reg(insn) >= 8) { // These have the same numbers in DWARF.
		guess->anchor = insn_reg(insn);
	} else if (guess->anchor && insn->opcode == 0x83 && insn->modrm == 0xe4 &&
		   frame_is_by_sp(rule)) {
		*rule = (struct frame_rule){
			.kind = FRAME_OFFSET, .base = guess->anchor, .bx_at = SAVED_LOST};
	} else if (realigned && insn->opcode == 0x89 && insn->modrm == 0xe5) { // mov rbp, rsp
		rule->bp_at = SAVED_AT_BP;
		guess->depth = 8;
	} else if (realigned && insn->opcode == (0x50U | (guess->anchor & 7)) &&
		   insn->rex & REX_B) {
		*rule = (struct frame_rule){-guess->depth, 0,	   SAVED_AT_BP,
					    SAVED_LOST,	   CFI_BP, FRAME_INDIRECT};
	} else {
		return false;
	}
	return true;
}

static void apply(struct frame_guess *guess, const struct insn *insn, const uint8_t *code)
{
	unsigned opcode = insn->opcode;
	int reg = (int)(opcode & 7) | (insn->rex & REX_B ? 8 : 0);
	if (apply_realignment(guess, insn, code))
		return;
	if (guess->rule.kind == FRAME_INDIRECT) {
		if (opcode == 0x8d && insn_reg(insn) == REG_SP &&
		    insn_base(insn, code) == guess->anchor) {
			*guess = (struct frame_guess){{.kind = FRAME_OFFSET, .base = CFI_SP}};
			move_sp(guess, -(int64_t)insn->displacement);
		}
	} else if (opcode >> 3 == 0x50 >> 3) {
		push(guess, reg);
	} else if (opcode >> 3 == 0x58 >> 3) {
		pop(guess, reg);
	} else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
		   (opcode == 0xff && insn_reg(insn) == 6)) {
		move_sp(guess, 8);
	} else if (opcode == 0x8f || opcode == 0x9d) {
		move_sp(guess, -8);
	} else if (opcode == 0xc9) { // leave
		reset_sp(guess, 0);
		pop(guess, REG_BP);
	} else if (sets_sp(insn)) {
		set_sp(guess, insn, code);
	} else if (opcode == 0x89 && insn_reg(insn) == REG_SP && insn_operand(insn) == REG_BP &&
		   guess->rule.bp_at == -guess->depth) {
		guess->rule.base = CFI_BP;
	}
}

struct frame_guess *guess_frames(const uint8_t *code, size_t size)
{
	struct frame_guess *guesses = g_new0(struct frame_guess, size);
	struct frame_guess now = {{.kind = FRAME_OFFSET, .base = CFI_SP, .offset = 8}, 8};
	// For blocks that only a backward jump or a table reaches: the function's body.
	struct frame_guess deepest = now;
	struct insn insn;
	for (size_t at = 0; at < size && decode(code + at, size - at, &insn); at += insn.length) {
		if (guesses[at].depth)
			now = guesses[at];
		for (size_t i = 0; i < insn.length; i++)
			guesses[at + i] = now;
		apply(&now, &insn, code + at);
		if (insn.flow != FLOW_NEXT && now.depth >= deepest.depth)
			deepest = now;
		uint64_t target = at + insn.length + insn.immediate;
		if (insn.branches && insn.flow != FLOW_CALL && target > at && target < size)
			guesses[target] = now;
		if (insn_ends_block(&insn))
			now = deepest;
	}
	return guesses;
}
