// Finds a call's context from the real stack, where the slots cannot tell: above code that is not
// counted, after a fork or an attach, and where two stacks share a slot.
//
// Callbacks from a library come this way on every call, so each unwinding leaves a memo of the
// words that decided it. While those are unchanged, so is its result. It leaves one for
// each frame on the way too, as the next stack is likely to differ only in its last few.
#include "agent/agent.h"

enum {
	MEMO_WORDS = sizeof(((struct memo *)0)->words) / sizeof(struct memo_word)
};

// A register of the frame being looked at, which is read only if a rule needs it.
struct saved {
	enum {
		IN_REQUEST,
		ON_STACK,
		LOST
	} state;
	uint64_t address;
	uint32_t since; // The depth of the first frame to have this value.
};

struct walk {
	struct arena *arena;
	const struct request *request;
	struct memo *memo;
	bool repeatable;
	uint64_t sp; // At the entry of the frame below, so it points at a return address.
	struct saved bp, bx;
	uint32_t depth;
	bool tied; // As in struct frame, for the one being looked at.
};

// A frame that has no valid slot, kept in the arena's scratch space.
struct frame {
	uint64_t sp;
	uint32_t function;
	uint32_t jumper;    // What its caller really called, if that is another function; or 0.
	uint32_t site;	    // Its call to the frame below.
	uint8_t first_word; // In the memo: the return address into it.
	bool counted;
	bool tied; // The way up from here depends on a register that a frame below has saved.
};

static struct frame *frame_at(const struct walk *walk, uint32_t depth)
{
	return (struct frame *)arena_at(walk->arena, walk->arena->scratch) + depth;
}

static void remember(struct walk *walk, const volatile uint64_t *address, uint64_t value)
{
	struct memo *memo = walk->memo;
	if (memo->length == MEMO_WORDS)
		walk->repeatable = false;
	else
		memo->words[memo->length++] = (struct memo_word){address, value};
}

static uint64_t read_word(struct walk *walk, uint64_t address)
{
	uint64_t value = agent_peek(address);
	walk->repeatable &= value != 0; // It may have been a fault.
	remember(walk, (const uint64_t *)address, value);
	return value;
}

// 0 if the value is lost.
static uint64_t read_register(struct walk *walk, unsigned number)
{
	if (number == CFI_SP)
		return walk->sp + 8;
	if (number != CFI_BP && number != CFI_BX)
		return 0;
	const struct saved *saved = number == CFI_BP ? &walk->bp : &walk->bx;
	for (uint32_t depth = saved->since; depth < walk->depth; depth++)
		frame_at(walk, depth)->tied = true;
	walk->tied = true;
	if (saved->state != IN_REQUEST)
		return saved->state == ON_STACK ? read_word(walk, saved->address) : 0;
	if (number == CFI_BP)
		return walk->memo->bp = walk->request->bp;
	return walk->memo->bx = walk->request->bx;
}

static struct saved restored(struct walk *walk, struct saved now, int16_t at, uint64_t frame)
{
	if (at == SAVED_IN_PLACE)
		return now;
	if (at == SAVED_LOST)
		return (struct saved){LOST, 0, walk->depth + 1};
	return (struct saved){ON_STACK,
			      at == SAVED_AT_BP ? read_register(walk, CFI_BP) : frame + at,
			      walk->depth + 1};
}

// Moves to the entry of the function that `rule` describes.
static bool step(struct walk *walk, const struct frame_rule *rule)
{
	if (rule->kind != FRAME_OFFSET && rule->kind != FRAME_INDIRECT)
		return false;
	uint64_t base = read_register(walk, rule->base);
	if (!base)
		return false;
	uint64_t frame = base + rule->offset;
	if (rule->kind == FRAME_INDIRECT)
		frame = read_word(walk, frame) + rule->addend;
	if (frame <= walk->sp + 8)
		return false;
	walk->bx = restored(walk, walk->bx, rule->bx_at, frame);
	walk->bp = restored(walk, walk->bp, rule->bp_at, frame);
	walk->sp = frame - 8;
	return true;
}

static bool push(struct walk *walk, struct frame frame)
{
	struct arena *arena = walk->arena;
	if (walk->depth == arena->scratch_size) {
		uint32_t size = walk->depth ? 2 * walk->depth : 32;
		uint32_t larger = arena_allocate(arena, size * sizeof(frame), true);
		if (!larger)
			return false;
		for (uint32_t i = 0; i < walk->depth; i++)
			((struct frame *)arena_at(arena, larger))[i] = *frame_at(walk, i);
		arena->scratch = larger;
		arena->scratch_size = size;
	}
	*frame_at(walk, walk->depth++) = frame;
	return true;
}

uint32_t first_callee(const struct arena *arena, uint32_t site_id)
{
	const struct site *site = site_of(arena, site_id);
	if (!site)
		return 0;
	const struct agent_module *module = module_of(arena, site_id);
	if (site->pointer)
		return counted_function_at(arena, agent_peek(module->start + site->pointer));
	if (site->callee == NO_FUNCTION || !module->functions[site->callee].counted)
		return 0;
	return module->code_id + module->functions[site->callee].start;
}

uint32_t slot_owner(const struct arena *arena, uint64_t sp)
{
	uint32_t context = *slot_at(arena, sp) >> 32;
	if (!context)
		return 0;
	return slot_context(arena, sp,
			    ((const struct context *)arena_at(arena, context))->function);
}

// Looks for a tail call between `site` and the last frame, which `site` led to. Returns the
// context of the function that jumped, if its slot still has it.
static uint32_t find_jumper(struct walk *walk, const struct caller *caller)
{
	struct arena *arena = walk->arena;
	struct frame *frame = frame_at(walk, walk->depth - 1);
	uint32_t callee = first_callee(arena, caller->site);
	if (callee == frame->function)
		return 0;
	if (!callee && arena->mark_sp == frame->sp) {
		const struct agent_module *module = module_of(arena, frame->function);
		if (arena->mark_return == caller->return_address ||
		    (module &&
		     arena->mark_target == module->start + (frame->function - module->code_id)))
			callee = arena->mark_function;
	}
	frame->jumper = callee;
	if (!callee || frame->counted)
		return 0;
	remember(walk, slot_at(arena, frame->sp), *slot_at(arena, frame->sp));
	return slot_owner(arena, frame->sp);
}

static struct memo *memo_for(struct arena *arena, uint64_t sp, uint64_t return_address)
{
	return &arena->memos[((uint32_t)(sp + return_address) * HASH_FACTOR >> 16) * MEMO_COUNT >>
			     16];
}

static bool memo_holds(const struct memo *memo, uint64_t sp, uint64_t bp, uint64_t bx)
{
	if (memo->sp != sp || (memo->bp && memo->bp != bp) || (memo->bx && memo->bx != bx))
		return false;
	// In order: each word that is unchanged shows that the next one is still there to read.
	for (uint32_t i = 0; i < memo->length; i++)
		if (*memo->words[i].address != memo->words[i].value)
			return false;
	return true;
}

// The context of the frame that `return_address` is in, if a memo knows the rest of the way; or 0.
static uint32_t recall(struct walk *walk, uint64_t return_address)
{
	const struct memo *memo = memo_for(walk->arena, walk->sp, return_address);
	if (!memo_holds(memo, walk->sp, 0, 0))
		return 0;
	for (uint32_t i = 1; i < memo->length; i++)
		remember(walk, memo->words[i].address, memo->words[i].value);
	return memo->parent;
}

// Leaves a memo of the way up from `frame`, whose context is `context`.
static void note_frame(const struct walk *walk, const struct frame *frame, uint32_t context)
{
	const struct memo_word *words = walk->memo->words + frame->first_word;
	struct memo *memo = memo_for(walk->arena, (uint64_t)words->address, words->value);
	if (memo == walk->memo)
		return;
	memo->sp = (uint64_t)words->address;
	memo->bp = memo->bx = 0;
	memo->parent = context;
	memo->site = frame->site;
	memo->length = walk->memo->length - frame->first_word;
	for (uint32_t i = 0; i < memo->length; i++)
		memo->words[i] = words[i];
}

// Pushes frames until it comes to a context that is known, and returns that.
static uint32_t climb(struct walk *walk)
{
	struct arena *arena = walk->arena;
	for (;;) {
		uint8_t first_word = walk->memo->length;
		struct caller caller = *caller_at(arena, read_word(walk, walk->sp));
		if (!walk->depth)
			walk->memo->site = caller.site;
		uint32_t context = walk->depth ? find_jumper(walk, &caller) : 0;
		if (context) {
			frame_at(walk, walk->depth - 1)->jumper = 0;
			return context;
		}
		if (walk->depth && (context = recall(walk, caller.return_address)))
			return context;
		walk->tied = false;
		bool stepped = step(walk, &caller.rule);
		if (stepped && caller.counted) {
			context = slot_context(arena, walk->sp, caller.function);
			remember(walk, slot_at(arena, walk->sp), *slot_at(arena, walk->sp));
			if (context)
				return context;
		}
		struct frame frame = {walk->sp,	  caller.function,	     0,		caller.site,
				      first_word, stepped && caller.counted, walk->tied};
		bool kept = !caller.function || push(walk, frame);
		if (!stepped || !kept)
			return kept && caller.rule.kind == FRAME_ROOT
				       ? arena->root
				       : context_enter(arena, arena->root, CODE_UNKNOWN);
	}
}

static uint32_t unwind(struct walk *walk)
{
	struct arena *arena = walk->arena;
	uint32_t context = climb(walk);
	while (walk->depth) {
		struct frame frame = *frame_at(walk, --walk->depth);
		if (frame.jumper)
			context = context_enter(arena, context, frame.jumper);
		uint32_t parent = context;
		context = context_enter(arena, parent, frame.function);
		// No count shows that recursion folded here, so an edge with no calls does.
		if (!frame.counted && context &&
		    ((struct context *)arena_at(arena, context))->parent != parent)
			edge_add(arena, parent, CODE_FOLD, frame.function, 0);
		if (frame.counted && context)
			slot_set(arena, frame.sp, frame.function, context);
		if (walk->depth && walk->repeatable && !frame.tied && context)
			note_frame(walk, &frame, context);
	}
	return context;
}

uint32_t unwind_to_parent(struct arena *arena, const struct request *request, uint32_t *site)
{
	struct memo *memo = memo_for(arena, request->sp, *(const uint64_t *)request->sp);
	if (!memo_holds(memo, request->sp, request->bp, request->bx)) {
		memo->sp = memo->bp = memo->bx = memo->length = 0;
		struct walk walk = {arena, request, memo, true, request->sp};
		memo->parent = unwind(&walk);
		if (walk.repeatable)
			memo->sp = request->sp;
	}
	*site = memo->site;
	return memo->parent;
}
