// Writes machine code into an image.
#pragma once

#include "patch/image.h"
#include "patch/x86_64/decode.h"

#include <string.h>

// Labels are numbered: each site's stub, then the first bytes of each window's copy.
enum {
	WINDOW_LABELS = 5
};

struct emitter {
	const struct plan *plan;
	struct image *image;
	uint8_t *next;
	uint32_t *labels;
	GArray *fixups; // Of struct fixup.
};

struct fixup {
	uint32_t at, label;
};

static inline uint32_t emit_position(const struct emitter *out)
{
	return out->next - out->image->bytes;
}

static inline void emit_bytes(struct emitter *out, const void *bytes, size_t size)
{
	memcpy(out->next, bytes, size);
	out->next += size;
}

#define EMIT(out, ...) \
	emit_bytes(out, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void emit_word(struct emitter *out, uint32_t word)
{
	emit_bytes(out, &word, sizeof(word));
}

// The distance, from the end of these four bytes, to a place in the image.
static inline void emit_distance(struct emitter *out, int64_t to)
{
	emit_word(out, to - (emit_position(out) + 4));
}

// The same, to a position in the binary.
static inline void emit_distance_to_code(struct emitter *out, int64_t to)
{
	emit_distance(out, to - out->image->options.distance);
}

// What follows is a copy of the instruction at `original`, or with ORIGIN_NONE, our own.
static inline void emit_origin(struct emitter *out, uint32_t original)
{
	struct origin origin = {emit_position(out), original};
	g_array_append_val(out->image->origins, origin);
}

static inline uint32_t site_label(const struct plan *plan, const struct site *site)
{
	return site - (const struct site *)plan->sites->data;
}

static inline uint32_t window_label(const struct plan *plan, uint32_t window, uint32_t offset)
{
	return plan->sites->len + window * WINDOW_LABELS + offset;
}

static inline bool site_has_stub(const struct plan *plan, const struct site *site)
{
	return site->cell || plan_site_details(plan, site)->marked;
}

// hooks.c

// Counts a call at `site`, with rax already pushed. Restores the registers, and runs on.
void emit_site_count(struct emitter *out, const struct site *site, uint8_t *slow_jumps[3]);
// Where emit_site_count's jumps lead: has the agent do it, and goes back to `resume`.
void emit_site_fallback(struct emitter *out, const struct site *site, uint8_t *const slow_jumps[3],
			uint32_t resume);
// Counts a call to `function` from a site that is not known, and runs on.
void emit_entry_count(struct emitter *out, uint32_t function);
// Tells the entry hook about the jump at `site`, and runs on.
void emit_mark(struct emitter *out, const struct site *site);

// copy.c

// The original instruction at `at`, with its operand in memory still the same, as an instruction
// of the FF group: a jump or a push.
void emit_with_operand(struct emitter *out, uint32_t at, unsigned extension);
// A window's instructions, and the way back. Only its own copy has `labelled` set.
void emit_window(struct emitter *out, uint32_t index, bool labelled);
// The label that a loop to `target` in `function` must go to, or UINT32_MAX if it may stay.
uint32_t loop_label(const struct plan *plan, uint32_t function, uint32_t target);
