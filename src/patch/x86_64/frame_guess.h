// Unwind rules for code that has none, worked out from what it does to the stack pointer.
#pragma once

#include "symbols/cfi.h"

struct frame_guess {
	struct frame_rule rule;
	int32_t depth;	// From rsp to the frame's address; only a lower bound if `rule` is by rbp.
	uint8_t anchor; // The register that holds the frame's address while the stack is realigned.
};

// One guess for each of the `size` bytes of the function at `code`. The caller frees them.
struct frame_guess *guess_frames(const uint8_t *code, size_t size);
