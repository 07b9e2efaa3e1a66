#include "record/unwinder.h"

#include "patch/x86_64/frame_guess.h"

#include <string.h>
#include <unistd.h>

enum {
	DEPTH_LIMIT = 1 << 20,
	CHUNK = 8192,
	// How far above its fixed part a frame's return address is sought, when rbp is not known.
	SEARCH_LIMIT = 64 << 10,
};

// What is known about an instruction, in any process.
struct place {
	uint32_t code;
	struct stack_frame frame;
	struct frame_rule rule;
	int32_t pointer; // As in struct site.
	int32_t depth;	 // As in struct frame_guess; 0 until it is needed.
	bool plt, ends_call;
};

struct unwinder {
	GArray *places;
	struct intern index;
	uint32_t taken;
	// A piece of the stack.
	uint64_t chunk_start;
	size_t chunk_size;
	uint8_t chunk[CHUNK];
};

struct unwinder *unwinder_new(void)
{
	struct unwinder *unwinder = g_new0(struct unwinder, 1);
	unwinder->places = ARRAY_NEW(struct place);
	unwinder->index.key_size = sizeof(uint32_t);
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	g_array_unref(unwinder->places);
	intern_reset(&unwinder->index);
	g_free(unwinder);
}

struct machine machine_of(const struct user_regs_struct *regs, uint64_t pc)
{
	return (struct machine){{regs->rax, regs->rdx, regs->rcx, regs->rbx, regs->rsi, regs->rdi,
				 regs->rbp, regs->rsp, regs->r8, regs->r9, regs->r10, regs->r11,
				 regs->r12, regs->r13, regs->r14, regs->r15, pc},
				UINT32_MAX};
}

void unwinder_take_new_places(struct unwinder *unwinder, GArray *ids)
{
	for (; unwinder->taken < unwinder->places->len; unwinder->taken++)
		g_array_append_val(ids,
				   ARRAY_AT(struct place, unwinder->places, unwinder->taken)->code);
}

static void describe_counted(const struct binary *binary, uint32_t function, struct place *place)
{
	const struct plan *plan = binary->plan;
	place->frame.counted = plan->functions[function].counted;
	place->frame.leaf = plan->functions[function].leaf;
	const struct site *site = plan_site_at(plan, place->code - binary->code_id);
	if (!site || site->kind != SITE_CALL)
		return;
	place->pointer = site->pointer;
	if (site->callee != NO_FUNCTION && plan->functions[site->callee].counted)
		place->frame.callee = binary->code_id + plan->functions[site->callee].start;
}

static struct place describe(struct binary *binary, uint32_t at)
{
	struct place place = {binary->code_id + at, {binary->code_id + at}};
	struct cursor before = layout_bytes(&binary->layout, binary->layout.low + at - 7);
	place.ends_call = ends_with_call(cursor_uint(&before, 8));
	const struct code_map *map = binary_map(binary);
	uint32_t index = code_map_find(map, at);
	if (index == NO_RANGE) {
		// The loader's first code has no name and no rule.
		place.frame.start_up = binary->layout.low + at - binary->layout.entry < 256;
		place.rule.kind = place.frame.start_up ? FRAME_ROOT : FRAME_UNKNOWN;
		return place;
	}
	const struct code_range *range = code_map_range(map, index);
	uint32_t function = binary->code_id + code_map_range(map, range->owner)->start;
	place.frame.function = function;
	place.frame.start_up = binary_is_start_up(binary, function);
	place.frame.main = function == binary->main_id;
	place.plt = range->plt;
	if (!binary->layout.narrow)
		place.rule = code_map_rule(map, range, at);
	if (binary->layout.low + range->start == binary->layout.entry)
		place.rule.kind = FRAME_ROOT;
	if (binary->plan)
		describe_counted(binary, range->owner, &place);
	return place;
}

// Valid until the next call.
static struct place *place_at(struct unwinder *unwinder, const struct loaded *module, uint64_t pc)
{
	uint32_t code = module->binary->code_id + (pc - module->start);
	uint32_t index = intern_find(&unwinder->index, unwinder->places, &code);
	if (index == INTERN_NONE) {
		struct place place = describe(module->binary, pc - module->start);
		index = intern_add(&unwinder->index, unwinder->places, &place);
	}
	return ARRAY_AT(struct place, unwinder->places, index);
}

struct walk {
	struct tracee *thread;
	struct space *space;
	struct unwinder *unwinder;
	struct machine machine;
	bool stopped;
	const struct cursor *copy;
	uint64_t copy_start;
};

// 0 if it cannot be read.
static uint64_t read_word(const struct walk *walk, uint64_t address)
{
	if (walk->copy) {
		struct cursor in = *walk->copy;
		cursor_bytes(&in, address - walk->copy_start);
		return cursor_uint(&in, 8);
	}
	struct unwinder *unwinder = walk->unwinder;
	uint64_t word = 0, at = address - unwinder->chunk_start;
	if (at >= unwinder->chunk_size || unwinder->chunk_size - at < sizeof(word)) {
		unwinder->chunk_start = address & ~UINT64_C(255);
		ssize_t size =
			pread(walk->space->memory, unwinder->chunk,
			      CHUNK - unwinder->chunk_start % 4096, (off_t)unwinder->chunk_start);
		unwinder->chunk_size = MAX(size, 0);
		at = address - unwinder->chunk_start;
	}
	if (at + sizeof(word) <= unwinder->chunk_size)
		memcpy(&word, unwinder->chunk + at, sizeof(word));
	return word;
}

// Code may have been loaded without the loader's telling us.
static struct loaded *module_at(const struct walk *walk, uint64_t pc)
{
	struct space *space = walk->space;
	struct loaded *module = space_module_at(space, pc);
	int64_t wait = space->scanned_in_vain ? SECOND : 0;
	// A thread that we have not stopped may have another address space by now.
	if (module || !walk->stopped || space->session->now - space->scanned <= wait)
		return module;
	struct maps maps;
	maps_read(&maps, walk->thread->tid);
	space_scan(space, &maps, walk->thread->tid);
	maps_clear(&maps);
	module = space_module_at(space, pc);
	space->scanned_in_vain = !module;
	return module;
}

static bool is_return_address(const struct walk *walk, uint64_t address)
{
	const struct loaded *module = space_module_at(walk->space, address - 1);
	if (!module)
		return false;
	const struct layout *layout = &module->binary->layout;
	struct cursor before = layout_bytes(layout, layout->low + (address - module->start) - 8);
	return ends_with_call(cursor_uint(&before, 8));
}

// For a frame that is addressed by a register which /proc does not give: the first return address
// above the part of the frame whose size is fixed.
static uint64_t search_frame(const struct walk *walk, struct binary *binary, struct place *place)
{
	if (!place->depth) {
		uint32_t at = place->code - binary->code_id;
		const struct code_range *range =
			code_map_range(binary->map, code_map_find(binary->map, at));
		g_autofree struct frame_guess *guesses =
			guess_frames(code_map_bytes(binary->map, range), range->end - range->start);
		place->depth = MAX(guesses[at - range->start].depth, 8);
	}
	uint64_t least = walk->machine.values[CFI_SP] + place->depth;
	for (uint64_t frame = least; frame < least + SEARCH_LIMIT; frame += 8)
		if (is_return_address(walk, read_word(walk, frame - 8)))
			return frame;
	return 0;
}

// The frame's address, or 0.
static uint64_t frame_address(struct walk *walk, struct binary *binary, struct place *place)
{
	const struct frame_rule *rule = &place->rule;
	struct machine *machine = &walk->machine;
	if (rule->kind == FRAME_PLT)
		return machine->values[CFI_SP] + (machine->values[CFI_PC] % 16 >= 11 ? 16 : 8);
	if (!(machine->known >> rule->base & 1))
		return search_frame(walk, binary, place);
	uint64_t frame = machine->values[rule->base] + rule->offset;
	return rule->kind == FRAME_INDIRECT ? read_word(walk, frame) + rule->addend : frame;
}

static void restore(struct walk *walk, unsigned number, int16_t at, uint64_t frame)
{
	struct machine *machine = &walk->machine;
	if (at == SAVED_IN_PLACE)
		return;
	if (at == SAVED_LOST || (at == SAVED_AT_BP && !(machine->known >> CFI_BP & 1))) {
		machine->known &= ~(1U << number);
		return;
	}
	// After an epilogue's pop, the rule still says where the value was, below the stack
	// pointer.
	if (at != SAVED_AT_BP && frame + at < machine->values[CFI_SP] && walk->copy)
		return;
	machine->values[number] =
		read_word(walk, at == SAVED_AT_BP ? machine->values[CFI_BP] : frame + at);
	machine->known |= 1U << number;
}

static bool step(struct walk *walk, const struct frame_rule *rule, uint64_t frame)
{
	struct machine *machine = &walk->machine;
	if (frame <= machine->values[CFI_SP])
		return false;
	restore(walk, CFI_BX, rule->bx_at, frame);
	restore(walk, CFI_BP, rule->bp_at, frame);
	machine->known &= 1U << CFI_BX | 1U << CFI_BP | 1U << CFI_SP;
	machine->values[CFI_SP] = frame;
	machine->values[CFI_PC] = read_word(walk, frame - 8);
	return true;
}

// Code with no rule, such as a JIT compiler's, has no frame yet or is likely to keep rbp.
static bool step_without_rule(struct walk *walk, bool innermost)
{
	const struct machine *machine = &walk->machine;
	uint64_t sp = machine->values[CFI_SP], bp = machine->values[CFI_BP];
	if (walk->space->narrow)
		return false;
	if (innermost && is_return_address(walk, read_word(walk, sp)))
		return step(walk, &(struct frame_rule){0}, sp + 8);
	return machine->known >> CFI_BP & 1 && bp - sp < 1 << 20 &&
	       step(walk, &(struct frame_rule){.bp_at = -16}, bp + 16) && machine->values[CFI_PC];
}

// What a call through a pointer led to, where that is not the frame below it.
static void read_callee(const struct walk *walk, const struct loaded *module, int32_t pointer,
			struct stack_frame *frame)
{
	uint64_t target = 0;
	memory_read(walk->space, module->start + pointer, &target, sizeof(target));
	const struct loaded *other = space_module_at(walk->space, target);
	const struct place *place =
		other && other->image ? place_at(walk->unwinder, other, target) : NULL;
	frame->callee = place && place->frame.counted && place->frame.function == place->code
				? place->code
				: 0;
}

enum outcome {
	MORE,
	ROOT,
	LOST
};

static enum outcome unwind_frame(struct walk *walk, GArray *frames, bool innermost)
{
	uint64_t pc = walk->machine.values[CFI_PC] - !innermost;
	struct loaded *module = module_at(walk, pc);
	const struct stack_frame *last =
		frames->len ? ARRAY_AT(struct stack_frame, frames, frames->len - 1) : NULL;
	if (!module) {
		if (!last || last->code != CODE_GENERATED)
			g_array_append_vals(
				frames, &(struct stack_frame){CODE_GENERATED, CODE_GENERATED}, 1);
		return step_without_rule(walk, innermost) ? MORE : LOST;
	}
	module->sampled = true;
	struct place *place = place_at(walk->unwinder, module, pc);
	if (!innermost && !place->ends_call)
		return ROOT; // The kernel or makecontext put this address there.
	struct frame_rule rule = place->rule;
	struct stack_frame frame = place->frame;
	int32_t pointer = place->pointer;
	bool plt = place->plt, stepped = false;
	if (rule.kind == FRAME_UNKNOWN)
		stepped = step_without_rule(walk, innermost);
	else if (rule.kind != FRAME_ROOT)
		stepped = step(walk, &rule, frame_address(walk, module->binary, place));
	frame.sp = stepped ? walk->machine.values[CFI_SP] - 8 : 0;
	if (pointer && module->image && (!last || last->function != frame.callee))
		read_callee(walk, module, pointer, &frame);
	if (!plt || !stepped) // The PLT's time is its caller's.
		g_array_append_val(frames, frame);
	if (!stepped)
		return rule.kind == FRAME_ROOT ? ROOT : LOST;
	if (walk->copy && frame.sp - walk->copy_start >= walk->copy->size)
		return LOST;
	return walk->machine.values[CFI_PC] ? MORE : ROOT;
}

void unwind_stack(struct tracee *thread, struct machine machine, const struct cursor *copy,
		  GArray *frames)
{
	struct walk walk = {thread,
			    thread->space,
			    thread->session->unwinder,
			    machine,
			    !copy && machine.known == UINT32_MAX,
			    copy,
			    machine.values[CFI_SP]};
	walk.unwinder->chunk_size = 0;
	g_array_set_size(frames, 0);
	enum outcome outcome = MORE;
	for (unsigned depth = 0; outcome == MORE && depth < DEPTH_LIMIT; depth++)
		outcome = unwind_frame(&walk, frames, !depth);
	if (outcome != ROOT || !frames->len)
		g_array_append_vals(frames, &(struct stack_frame){CODE_UNKNOWN, CODE_UNKNOWN}, 1);
}
