// What the planner needs to know about an instruction.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum flow {
	FLOW_NEXT,
	FLOW_PADDING, // A nop.
	FLOW_FAULT,   // It raises a signal, such as ud2 or int3.
	FLOW_CALL,
	FLOW_CALL_INDIRECT,
	FLOW_BRANCH, // A conditional jump.
	FLOW_JUMP,
	FLOW_JUMP_INDIRECT,
	FLOW_RETURN,
	FLOW_FIXED, // It must run where it is: a system call, or a jump with no long form.
};

enum {
	REG_SP = 4,
	REG_BP = 5,
	REX_W = 8,
	REX_R = 4,
	REX_B = 1,
};

struct insn {
	uint8_t length;
	uint8_t flow;
	uint8_t modrm_at; // 0 if there is none.
	uint8_t modrm;
	uint8_t rex;
	uint8_t segment; // The prefix, or 0.
	uint8_t immediate_size;
	bool rip_relative; // The displacement is then the four bytes after the ModRM.
	bool branches;	   // The immediate is a distance from the instruction's end.
	uint16_t opcode;   // 0x1NN for 0F NN, 0x2NN for 0F 38 NN; 0xffff for vector encodings.
	int32_t displacement;
	int64_t immediate;
};

// False if there is no valid instruction in the `size` bytes at `code`. One thread at a time.
bool decode(const uint8_t *code, size_t size, struct insn *insn);

// The same, with every instruction put through Zydis.
bool decode_slowly(const uint8_t *code, size_t size, struct insn *insn);

static inline bool insn_is_call(const struct insn *insn)
{
	return insn->flow == FLOW_CALL || insn->flow == FLOW_CALL_INDIRECT;
}

// Whether the instruction after it can only be reached from elsewhere.
static inline bool insn_ends_block(const struct insn *insn)
{
	return insn->flow == FLOW_JUMP || insn->flow == FLOW_JUMP_INDIRECT ||
	       insn->flow == FLOW_RETURN || insn->opcode == 0x10b; // ud2
}

// The register or opcode extension in the ModRM's middle field.
static inline unsigned insn_reg(const struct insn *insn)
{
	return (insn->modrm >> 3 & 7) | (insn->rex & REX_R ? 8 : 0);
}

// The register that the ModRM names as its operand, or -1 if that is in memory.
static inline int insn_operand(const struct insn *insn)
{
	return insn->modrm >= 0xc0 ? (insn->modrm & 7) | (insn->rex & REX_B ? 8 : 0) : -1;
}

// The base register of the memory operand, or -1.
static inline int insn_base(const struct insn *insn, const uint8_t *code)
{
	if (!insn->modrm_at || insn->modrm >= 0xc0)
		return -1;
	int base = (insn->modrm & 7) == 4 ? code[insn->modrm_at + 1] & 7 : insn->modrm & 7;
	return base == 5 && insn->modrm < 0x40 ? -1 : base | (insn->rex & REX_B ? 8 : 0);
}

// Whether it tests the flags, as a conditional jump, move or set does.
static inline bool insn_is_conditional(const struct insn *insn)
{
	return insn->flow == FLOW_BRANCH || insn->opcode >> 4 == 0x14 || insn->opcode >> 4 == 0x19;
}
