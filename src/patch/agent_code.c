#include "patch/agent_code.h"

__asm__(".pushsection .rodata\n"
	".globl agent_code, agent_size\n"
	".balign 16\n"
	"agent_code: .incbin \"" AGENT_CODE "\"\n"
	".balign 4\n"
	"agent_size: .long . - agent_code\n"
	".popsection");
