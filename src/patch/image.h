// The bytes that carry out a plan: the stubs, and the binary's patched code.
#pragma once

#include "patch/plan.h"

#define ORIGIN_NONE UINT32_MAX

// From `at` up to the next origin, the image holds a copy of the instruction at `original`, or the
// profiler's own code.
struct origin {
	uint32_t at, original;
};

struct image_options {
	int64_t distance; // From the binary's first code to the image.
	uint32_t code_id; // The binary's.
	uint32_t slot_mask;
};

struct image {
	struct image_options options;
	// The agent, the tables that it reads, and then the stubs.
	uint8_t *bytes;
	uint32_t size;
	uint32_t functions_at, sites_at;
	uint8_t *code;	   // The plan's, patched.
	GArray *origins;   // Sorted.
	GHashTable *traps; // From the position of each int3 to that of its stub.
};

// No image of `plan` is larger.
uint64_t image_size_limit(const struct plan *plan);

// All of the image must lie within 2 GiB of all of the binary. Never NULL.
struct image *image_new(const struct plan *plan, const struct image_options *options);
void image_free(struct image *image); // Accepts NULL.

// The position of the original instruction whose copy covers `at`, or ORIGIN_NONE.
uint32_t image_origin(const struct image *image, uint32_t at);

// Where the copy of the instruction at `original` is, or 0. Slow.
uint32_t image_find_copy(const struct image *image, uint32_t original);
