// Finds room for the jump that leads from a window's old place to its copy.
//
// The jump overwrites whole instructions, so nothing may lead to any of them but the first, and
// nothing may return there.
#include "patch/plan.h"
#include "patch/x86_64/decode.h"

enum {
	LONG_JUMP = 5,
	SHORT_JUMP = 2,
	TRAP = 1,
};

static struct insn insn_at(const struct plan *plan, uint32_t at)
{
	struct insn insn;
	decode(plan->code + at, plan->size + 16 - at, &insn); // The scan has read it before.
	return insn;
}

static bool all_free(const struct plan *plan, uint32_t start, uint32_t end)
{
	for (uint32_t at = start; at < end; at++)
		if (at >= plan->size || !(plan->marks[at] & MARK_FREE))
			return false;
	return true;
}

static void set_marks(struct plan *plan, uint32_t start, uint32_t end, uint8_t mark)
{
	for (uint32_t at = start; at < end; at++)
		plan->marks[at] = (plan->marks[at] & ~(MARK_FREE | MARK_USED)) | mark;
}

// Whether the instruction at `at` may follow another in `window`. Loops into an entry's window
// are retargeted, so they do not stand in its way.
static bool can_follow(const struct plan *plan, const struct window *window, uint32_t at)
{
	const struct function_plan *details = &plan->details[window->function];
	uint8_t barriers = MARK_PINNED | MARK_FUNCTION | MARK_USED | MARK_FROZEN |
			   (window->entry ? 0 : MARK_TARGET);
	return (plan->marks[at] & (barriers | MARK_INSTRUCTION)) == MARK_INSTRUCTION &&
	       !(details->opaque && (details->frameless || !window->entry));
}

// Takes instructions into `window` until it has `size` bytes, counting free ones after it.
static bool fill(const struct plan *plan, struct window *window, uint32_t size)
{
	if (plan->marks[window->start] & (MARK_USED | MARK_FROZEN))
		return false;
	window->falls_through = true;
	window->calls = false;
	for (window->end = window->start; window->end < window->start + size;) {
		if (!window->falls_through || plan->marks[window->end] & MARK_FREE)
			return !window->calls && all_free(plan, window->end, window->start + size);
		if (window->end > window->start && !can_follow(plan, window, window->end))
			return false;
		struct insn insn = insn_at(plan, window->end);
		// The copy of a call pushes its return address first, which would move its operand.
		if (insn.flow == FLOW_FIXED || (insn.flow == FLOW_FAULT && !window->entry) ||
		    (insn_is_call(&insn) && insn_base(&insn, plan->code + window->end) == REG_SP))
			return false;
		window->calls = insn_is_call(&insn);
		window->falls_through =
			!window->calls && (!insn_ends_block(&insn) || insn.flow == FLOW_FAULT);
		window->end += insn.length;
	}
	return true;
}

static void claim(struct plan *plan, const struct window *window, uint32_t size)
{
	set_marks(plan, window->start, MAX(window->end, window->start + size), MARK_USED);
	plan->marks[window->start] |= MARK_WINDOW;
	if (window->link == LINK_ISLAND || window->link == LINK_PUN)
		set_marks(plan, window->island, window->island + LONG_JUMP, MARK_USED);
	g_array_append_val(plan->windows, *window);
}

// Makes room for an island by moving `size` bytes of a counted function's plain instructions, whose
// own link takes only the first five.
static bool make_island(struct plan *plan, uint32_t start, uint32_t size)
{
	uint32_t range =
		plan->marks[start] & MARK_INSTRUCTION ? plan_range_at(plan, start) : NO_RANGE;
	if (range == NO_RANGE || plan->marks[start] & (MARK_FUNCTION | MARK_FREE))
		return false;
	struct window donor = {.start = start, .function = code_map_range(plan->map, range)->owner};
	if (!plan->functions[donor.function].counted ||
	    start - plan->functions[donor.function].start < LONG_JUMP ||
	    !fill(plan, &donor, size) || donor.calls)
		return false;
	claim(plan, &donor, size);
	return true;
}

// Finds five bytes that a short jump at the window's start can reach.
static bool find_island(struct plan *plan, struct window *window)
{
	uint32_t from = window->start + SHORT_JUMP;
	uint32_t first = from > 128 ? from - 128 : 0, last = MIN(from + 127, plan->size);
	uint32_t end = MAX(window->end, from);
	for (int making = 0; making <= 1; making++) {
		for (uint32_t at = first; at + (making ? LONG_JUMP : 0) <= last; at++) {
			// A donor is at most nine bytes and then the longest instruction.
			if (at < end && at + (making ? 24 : LONG_JUMP) > window->start)
				continue;
			if (making ? make_island(plan, at, 2 * LONG_JUMP)
				   : all_free(plan, at, at + LONG_JUMP)) {
				window->island = at + (making ? LONG_JUMP : 0);
				return true;
			}
		}
	}
	return false;
}

static bool try_window(struct plan *plan, struct window window, uint32_t size, bool calls)
{
	if (!fill(plan, &window, size) || (window.calls && !calls))
		return false;
	window.link = size == TRAP	   ? LINK_TRAP
		      : size == SHORT_JUMP ? LINK_ISLAND
		      : window.calls	   ? LINK_CALL
					   : LINK_JUMP;
	if (window.link == LINK_ISLAND && !find_island(plan, &window))
		return false;
	claim(plan, &window, size);
	return true;
}

// A function of one byte has room for a short jump's opcode alone. If the next starts with a long
// jump, that one's opcode serves as the distance, and the island has to be where it leads.
static bool try_pun(struct plan *plan, struct window window)
{
	uint32_t next = plan_range_at(plan, window.start + 1);
	uint32_t index = next == NO_RANGE ? NO_WINDOW : plan->details[next].window;
	const struct window *other =
		index == NO_WINDOW ? NULL : ARRAY_AT(struct window, plan->windows, index);
	if (!other || other->start != window.start + 1 || other->link != LINK_JUMP ||
	    window.start < 64 || !fill(plan, &window, 1))
		return false;
	window.link = LINK_PUN;
	window.island = window.start + SHORT_JUMP + (int8_t)0xe9;
	bool room = all_free(plan, window.island, window.island + LONG_JUMP);
	for (uint32_t size = 2 * LONG_JUMP; !room && size < 5 * LONG_JUMP; size++)
		room = make_island(plan, window.island + LONG_JUMP - size, size);
	if (room)
		claim(plan, &window, 1);
	return room;
}

// Lengthens the window that ends at `start`, if there is one, up to the jump that ends at `end`.
static bool extend(struct plan *plan, uint32_t function, uint32_t start, uint32_t end, bool last)
{
	uint32_t candidates[] = {plan->details[function].window, plan->windows->len - 1};
	for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
		if (candidates[i] == NO_WINDOW)
			continue;
		struct window *window = ARRAY_AT(struct window, plan->windows, candidates[i]);
		if (window->end == start && window->falls_through) {
			set_marks(plan, start, end, MARK_USED);
			window->end = end;
			window->falls_through = !last;
			return true;
		}
	}
	return false;
}

bool place_jump(struct plan *plan, uint32_t function, uint32_t start, bool traps)
{
	struct insn jump = insn_at(plan, start);
	if (plan->marks[start] & MARK_FROZEN)
		return false;
	if (plan->marks[start] & MARK_USED || (jump.branches && jump.immediate_size == 4))
		return true;
	if (jump.flow == FLOW_FIXED)
		return false;
	struct window window = {.start = start, .function = function};
	uint32_t end = start + jump.length;
	while (!try_window(plan, window, MAX(LONG_JUMP, end - window.start), false)) {
		// Take in the instruction before.
		uint32_t at = window.start;
		bool stuck = end - at >= LONG_JUMP || !can_follow(plan, &window, at);
		if (!stuck && plan->marks[at - 1] & MARK_USED) {
			if (extend(plan, function, at, end, insn_ends_block(&jump)))
				return true;
			stuck = true;
		}
		while (!stuck && !(plan->marks[--window.start] & (MARK_INSTRUCTION | MARK_FREE)))
			;
		if (stuck || plan->marks[window.start] & MARK_FREE ||
		    insn_at(plan, window.start).flow > FLOW_PADDING) {
			window.start = start;
			return try_window(plan, window, SHORT_JUMP, false) ||
			       (traps && try_window(plan, window, TRAP, false));
		}
	}
	return true;
}

static const struct loop *first_loop(const struct plan *plan, uint32_t function)
{
	uint32_t low = 0;
	for (uint32_t high = plan->loops->len; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (ARRAY_AT(struct loop, plan->loops, middle)->function < function)
			low = middle + 1;
		else
			high = middle;
	}
	const struct loop *loop =
		low < plan->loops->len ? ARRAY_AT(struct loop, plan->loops, low) : NULL;
	return loop && loop->function == function ? loop : NULL;
}

bool place_entry(struct plan *plan, uint32_t function, bool thorough, bool traps)
{
	struct window window = {
		.start = plan->functions[function].start, .function = function, .entry = true};
	const struct loop *loop = first_loop(plan, function);
	if (loop && !thorough)
		return false;
	// With a loop, the less that moves the better: a short jump may leave its head in place.
	bool placed = !loop && try_window(plan, window, LONG_JUMP, false);
	if (!placed && thorough)
		placed = try_window(plan, window, SHORT_JUMP, false) ||
			 try_window(plan, window, LONG_JUMP, true) ||
			 try_window(plan, window, SHORT_JUMP, true) || try_pun(plan, window) ||
			 (traps && try_window(plan, window, TRAP, true));
	if (!placed)
		return false;
	uint32_t index = plan->details[function].window = plan->windows->len - 1;
	uint32_t end = ARRAY_AT(struct window, plan->windows, index)->end;
	const struct loop *loops_end = ARRAY_AT(struct loop, plan->loops, plan->loops->len);
	for (; loop && loop < loops_end && loop->function == function; loop++) {
		if (loop->target < end && !place_jump(plan, function, loop->start, traps)) {
			// Its bytes stay claimed, but nothing is written there.
			ARRAY_AT(struct window, plan->windows, index)->link = LINK_NONE;
			return false;
		}
	}
	return true;
}
