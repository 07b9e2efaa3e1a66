// Zydis takes 70 ns an instruction, which would be most of a recording's start-up. But an
// instruction's shape follows from its prefixes and opcode, so Zydis is asked once for each of
// those, and only the addressing bytes are read here.
#include "patch/x86_64/decode.h"

#include <Zydis/Zydis.h>
#include <string.h>

struct shape {
	uint8_t known : 1, has_modrm : 1, branches : 1, flow : 4;
	uint8_t immediate_size;
};

// By size prefixes and REX.W, then opcode, then the middle field of the byte after it.
static struct shape shapes[16][0x400][8];

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
	bool relative = decoded->raw.imm[0].is_relative;
	unsigned extension = decoded->raw.modrm.reg;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return relative ? FLOW_CALL : extension == 2 ? FLOW_CALL_INDIRECT : FLOW_FIXED;
	case ZYDIS_MNEMONIC_JMP:
		return relative ? FLOW_JUMP : extension == 4 ? FLOW_JUMP_INDIRECT : FLOW_FIXED;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_FAULT;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_PUSHFQ: // These two would keep the trap flag if they were stepped.
	case ZYDIS_MNEMONIC_POPFQ:
		return FLOW_FIXED;
	default:
		break;
	}
	if (!relative)
		return FLOW_NEXT;
	unsigned row = decoded->opcode >> 4;
	return row == (decoded->opcode_map == ZYDIS_OPCODE_MAP_0F ? 8 : 7) ? FLOW_BRANCH
									   : FLOW_FIXED;
}

static int64_t read_signed(const uint8_t *bytes, unsigned size)
{
	int32_t word;
	int64_t wide = 0;
	if (size == 1)
		return (int8_t)*bytes;
	if (size == 4) {
		memcpy(&word, bytes, sizeof(word));
		return word;
	}
	for (unsigned i = 0; i < size; i++)
		wide |= (int64_t)((uint64_t)bytes[i] << 8 * i);
	return wide;
}

// Reads the prefixes into `insn`, and returns their length. `*kind` gets the bits that can change
// an instruction's shape, or is 16 or more if that is not for the table to know.
static size_t read_prefixes(const uint8_t *code, size_t size, struct insn *insn, unsigned *kind)
{
	enum {
		SEGMENT = 0x40,
		OTHER = 0x80
	};
	static const uint8_t prefixes[256] = {
		[0x66] = 1,	  [0xf2] = 2,	    [0xf3] = 4,	      [0x67] = 16,
		[0x26] = SEGMENT, [0x2e] = SEGMENT, [0x36] = SEGMENT, [0x3e] = SEGMENT,
		[0x64] = SEGMENT, [0x65] = SEGMENT, [0xf0] = OTHER,
	};
	size_t at = 0;
	for (; at < size && at < 15 && prefixes[code[at]]; at++) {
		*kind |= prefixes[code[at]] & 0x1f;
		if (prefixes[code[at]] == SEGMENT)
			insn->segment = code[at];
	}
	if (at < size && code[at] >> 4 == 4) {
		insn->rex = code[at++];
		*kind |= insn->rex & REX_W;
	}
	return at;
}

static void finish(const uint8_t *code, struct insn *insn)
{
	if (insn->immediate_size)
		insn->immediate = read_signed(code + insn->length - insn->immediate_size,
					      insn->immediate_size);
	// 90 is an exchange with REX.B, and a pause after F3.
	if (insn->opcode == 0x11f ||
	    (insn->opcode == 0x90 && !(insn->rex & REX_B) && code[0] != 0xf3))
		insn->flow = FLOW_PADDING;
}

bool decode_slowly(const uint8_t *code, size_t size, struct insn *insn)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, &decoded)))
		return false;
	*insn = (struct insn){
		.length = decoded.length,
		.flow = flow_of(&decoded),
		.immediate_size = (decoded.raw.imm[0].size + decoded.raw.imm[1].size) / 8,
		.branches = decoded.raw.imm[0].is_relative,
		.opcode = decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY
				  ? decoded.opcode_map << 8 | decoded.opcode
				  : 0xffff,
		.displacement = (int32_t)decoded.raw.disp.value,
	};
	unsigned kind = 0;
	read_prefixes(code, size, insn, &kind);
	if (decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) {
		insn->modrm_at = decoded.raw.modrm.offset;
		insn->modrm = code[insn->modrm_at];
		insn->rip_relative = (insn->modrm & 0xc7) == 5;
	}
	finish(code, insn);
	return true;
}

// Whether instructions with this opcode can differ in shape by more than the table's keys.
static bool irregular(unsigned opcode)
{
	static const bool irregulars[0x400] = {
		[0x62] = true,
		[0x8f] = true,
		[0xc4] = true,
		[0xc5] = true, // Vector encodings.
		[0xa0] = true,
		[0xa1] = true,
		[0xa2] = true,
		[0xa3] = true, // Absolute
			       // addresses.
		[0x10f] = true,
		[0x120] = true,
		[0x121] = true,
		[0x122] = true,
		[0x123] = true,
	};
	return irregulars[opcode];
}

bool decode(const uint8_t *code, size_t size, struct insn *insn)
{
	*insn = (struct insn){0};
	unsigned kind = 0;
	size_t at = read_prefixes(code, size, insn, &kind);
	if (kind >= 16 || at + 5 > size)
		return decode_slowly(code, size, insn);
	unsigned opcode = code[at++];
	if (opcode == 0x0f) {
		opcode = 0x100 | code[at++];
		if (opcode == 0x138 || opcode == 0x13a)
			opcode = (opcode == 0x138 ? 0x200 : 0x300) | code[at++];
	}
	uint8_t next = code[at];
	struct shape *shape = &shapes[kind][opcode][next >> 3 & 7];
	if (!shape->known) {
		if (!decode_slowly(code, size, insn))
			return false;
		if (!irregular(opcode) && insn->opcode == opcode)
			*shape = (struct shape){true, insn->modrm_at != 0, insn->branches,
						insn->flow == FLOW_PADDING ? FLOW_NEXT : insn->flow,
						insn->immediate_size};
		return true;
	}
	unsigned displacement_size = 0;
	if (shape->has_modrm) {
		insn->modrm_at = at++;
		insn->modrm = next;
		insn->rip_relative = (next & 0xc7) == 5;
		unsigned mode = next >> 6, base = next & 7;
		if (mode != 3 && base == 4)
			base = code[at++] & 7;
		displacement_size = mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0;
	}
	size_t length = at + displacement_size + shape->immediate_size;
	if (length > size || length > 15)
		return false;
	if (displacement_size)
		insn->displacement = (int32_t)read_signed(code + at, displacement_size);
	insn->length = length;
	insn->opcode = opcode;
	insn->flow = shape->flow;
	insn->branches = shape->branches;
	insn->immediate_size = shape->immediate_size;
	finish(code, insn);
	return true;
}
