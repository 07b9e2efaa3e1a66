// Calls in a program's machine code. They are recognised by their bytes, with no disassembly.
#pragma once

#include "gprof/program.h"

// Whether there is code, and its CPU is x86 or AArch64. The others need that.
bool machine_code_known(const struct program *program);

// The target of the direct call that would return to `address`, or 0 if there is none.
uint64_t machine_code_call_before(const struct program *program, uint64_t address);

// False if no call of any kind can return to `address`.
bool machine_code_may_return_to(const struct program *program, uint64_t address);
