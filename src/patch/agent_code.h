// The agent's machine code, of which every image of stubs starts with a copy.
#pragma once

#include "agent/abi.h"

extern const uint8_t agent_code[];
extern const uint32_t agent_size;

static inline const struct agent_exports *agent_exports(void)
{
	return (const struct agent_exports *)agent_code;
}
