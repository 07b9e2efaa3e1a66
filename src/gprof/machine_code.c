#include "gprof/machine_code.h"

#include "util/cursor.h"

#define X86_CALL 0xe8
#define X86_GROUP_5 0xff // With 2 in the next byte's register field, an indirect call.
#define X86_LONGEST_INDIRECT_CALL 7
#define AARCH64_BL 0x25 // The top six bits.
#define AARCH64_BLR 0xd63f0000
#define AARCH64_BLR_REGISTER 0x3e0

bool machine_code_known(const struct program *program)
{
	uint16_t machine = program->elf ? program->elf->machine : EM_NONE;
	return (machine == EM_X86_64 || machine == EM_386 || machine == EM_AARCH64) &&
	       program->text;
}

// Instructions are little-endian on both CPUs. The cursor has failed if they are not in the file.
static struct cursor code_before(const struct program *program, uint64_t address, size_t size)
{
	const struct elf_section *code = program->text;
	if (address - size - code->address >= code->size)
		code = elf_file_code_at(program->elf, address - size);
	if (!code || !code->data)
		return (struct cursor){.failed = true};
	return (struct cursor){code->data, code->size, address - size - code->address};
}

uint64_t machine_code_call_before(const struct program *program, uint64_t address)
{
	if (program->elf->machine == EM_AARCH64) {
		struct cursor in = code_before(program, address, 4);
		uint32_t word = cursor_uint(&in, 4);
		int64_t offset = (int32_t)(word << 6) >> 4;
		return address % 4 == 0 && word >> 26 == AARCH64_BL ? address - 4 + offset : 0;
	}
	struct cursor in = code_before(program, address, 5);
	return cursor_uint(&in, 1) == X86_CALL ? address + cursor_int(&in, 4) : 0;
}

bool machine_code_may_return_to(const struct program *program, uint64_t address)
{
	if (machine_code_call_before(program, address))
		return true;
	if (program->elf->machine == EM_AARCH64) {
		struct cursor in = code_before(program, address, 4);
		return (cursor_uint(&in, 4) & ~AARCH64_BLR_REGISTER) == AARCH64_BLR;
	}
	// A linker that makes a call through the GOT direct may leave a nop after it.
	if (machine_code_call_before(program, address - 1))
		return true;
	for (size_t size = 2; size <= X86_LONGEST_INDIRECT_CALL; size++) {
		struct cursor in = code_before(program, address, size);
		if (cursor_uint(&in, 1) == X86_GROUP_5 && (cursor_uint(&in, 1) >> 3 & 7) == 2)
			return true;
	}
	return false;
}
