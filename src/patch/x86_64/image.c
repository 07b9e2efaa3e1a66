// Lays out an image, and patches the binary's code to lead into it.
#include "patch/agent_code.h"
#include "patch/x86_64/emit.h"

// A longer window is not copied into the stub of each site that calls it.
enum {
	INLINE_WINDOW = 16
};

uint64_t image_size_limit(const struct plan *plan)
{
	uint64_t size = agent_size + 256 + plan->map->ranges->len * sizeof(struct agent_function);
	ARRAY_EACH(const struct site, site, plan->sites)
		size += sizeof(*site) + (site_has_stub(plan, site) ? 320 : 0);
	// No copy is more than three times as long, but for a call.
	ARRAY_EACH(const struct window, window, plan->windows)
		size += 80 + 3 * (window->end - window->start);
	return size;
}

static void align(struct emitter *out, uint32_t alignment)
{
	uint32_t padding = -emit_position(out) & (alignment - 1);
	memset(out->next, 0xcc, padding);
	out->next += padding;
}

// Does what the site's instruction did, once a call has pushed its return address.
static void emit_original_jump(struct emitter *out, const struct site *site)
{
	const struct site_plan *details = plan_site_details(out->plan, site);
	if (details->marked)
		emit_mark(out, site);
	if (details->direct) {
		EMIT(out, 0xe9);
		emit_distance_to_code(out, details->target);
	} else {
		emit_with_operand(out, details->start, 4);
	}
}

// Goes on into `function`, past its entry's hook.
static void emit_body(struct emitter *out, uint32_t function)
{
	const struct plan *plan = out->plan;
	uint32_t index = plan->details[function].window;
	const struct window *window =
		index == NO_WINDOW ? NULL : ARRAY_AT(struct window, plan->windows, index);
	if (window && window->end - window->start <= INLINE_WINDOW) {
		emit_window(out, index, false);
		return;
	}
	emit_origin(out, plan->functions[function].start);
	EMIT(out, 0xe9);
	if (window)
		emit_distance(out, out->labels[window_label(plan, index, 0)]);
	else
		emit_distance_to_code(out, plan->functions[function].start);
}

// Checks that the site's pointer leads to its likely callee. Returns the end of the jump that is
// taken if it does not, with rax still pushed.
static uint8_t *emit_guard(struct emitter *out, const struct site *site)
{
	EMIT(out, 0x50, 0x48, 0x8d, 0x05); // push rax; lea rax, [callee]
	emit_distance_to_code(out, out->plan->functions[site->callee].start);
	EMIT(out, 0x48, 0x39, 0x05); // cmp [pointer], rax
	emit_distance_to_code(out, site->pointer);
	EMIT(out, 0x0f, 0x85, 0, 0, 0, 0);
	return out->next;
}

static void emit_site(struct emitter *out, const struct site *site)
{
	align(out, 16);
	out->labels[site_label(out->plan, site)] = emit_position(out);
	emit_origin(out, ORIGIN_NONE);
	if (!site->cell) {
		emit_original_jump(out, site);
		return;
	}
	uint8_t *other_callee = NULL, *slow_jumps[3];
	if (site->pointer)
		other_callee = emit_guard(out, site);
	else
		EMIT(out, 0x50);
	emit_site_count(out, site, slow_jumps);
	uint32_t resume = emit_position(out);
	emit_body(out, site->callee);
	emit_origin(out, ORIGIN_NONE);
	emit_site_fallback(out, site, slow_jumps, resume);
	if (other_callee) {
		uint32_t distance = out->next - other_callee;
		memcpy(other_callee - 4, &distance, sizeof(distance));
		EMIT(out, 0x58);
		emit_original_jump(out, site);
	}
}

static uint32_t emit_window_stub(struct emitter *out, uint32_t index)
{
	const struct window *window = ARRAY_AT(struct window, out->plan->windows, index);
	align(out, 16);
	uint32_t stub = emit_position(out);
	emit_origin(out, ORIGIN_NONE);
	if (window->link == LINK_CALL)
		EMIT(out, 0x48, 0x8d, 0x64, 0x24, 8); // lea rsp, [rsp + 8]
	if (window->entry)
		emit_entry_count(out, window->function);
	emit_window(out, index, true);
	return stub;
}

// Makes the four bytes before `end` in the binary's code the distance to `to` in the image.
static void retarget(struct image *image, uint32_t end, uint32_t to)
{
	uint32_t distance = image->options.distance + to - end;
	memcpy(image->code + end - 4, &distance, sizeof(distance));
}

static void link_window(struct image *image, const struct window *window, uint32_t stub)
{
	uint8_t *code = image->code;
	uint32_t jump = window->start;
	switch (window->link) {
	case LINK_NONE:
		return;
	case LINK_TRAP:
		code[window->start] = 0xcc;
		g_hash_table_insert(image->traps, GUINT_TO_POINTER(window->start),
				    GUINT_TO_POINTER(stub));
		return;
	case LINK_CALL:
		jump = window->end - 5;
		if (jump > window->start) { // One long nop.
			memset(code + window->start, 0x66, jump - window->start);
			code[jump - 1] = 0x90;
		}
		break;
	case LINK_ISLAND:
	case LINK_PUN:
		jump = window->island;
		code[window->start] = 0xeb;
		code[window->start + 1] = jump - (window->start + 2);
		break;
	default:
		break;
	}
	code[jump] = window->link == LINK_CALL ? 0xe8 : 0xe9;
	retarget(image, jump + 5, stub);
}

static void retarget_branches(const struct emitter *out)
{
	const struct plan *plan = out->plan;
	struct image *image = out->image;
	ARRAY_EACH(const struct site, site, plan->sites) {
		const struct site_plan *details = plan_site_details(plan, site);
		if (!site_has_stub(plan, site) || plan->marks[details->start] & MARK_USED)
			continue;
		if (!details->direct) { // A call through a pointer becomes a direct one, as long.
			memset(image->code + details->start, 0x2e, site->at - 4 - details->start);
			image->code[site->at - 4] = 0xe8;
		}
		retarget(image, site->at + 1, out->labels[site_label(plan, site)]);
	}
	ARRAY_EACH(const struct loop, loop, plan->loops) {
		uint32_t label = loop_label(plan, loop->function, loop->target);
		struct insn insn;
		if (label != UINT32_MAX && !(plan->marks[loop->start] & MARK_USED) &&
		    decode(plan->code + loop->start, plan->size + 16 - loop->start, &insn))
			retarget(image, loop->start + insn.length, out->labels[label]);
	}
}

struct image *image_new(const struct plan *plan, const struct image_options *options)
{
	struct image *image = g_new(struct image, 1);
	*image = (struct image){
		.options = *options,
		.bytes = g_malloc(image_size_limit(plan)),
		.code = g_memdup2(plan->code, plan->size),
		.origins = g_array_sized_new(FALSE, FALSE, sizeof(struct origin),
					     6 * (plan->sites->len + plan->windows->len)),
		.traps = g_hash_table_new(NULL, NULL),
	};
	g_autofree uint32_t *labels = g_new0(uint32_t, window_label(plan, plan->windows->len, 0));
	g_autoptr(GArray) fixups = ARRAY_NEW(struct fixup);
	struct emitter out = {plan, image, image->bytes, labels, fixups};

	emit_origin(&out, ORIGIN_NONE);
	emit_bytes(&out, agent_code, agent_size);
	align(&out, 64);
	for (uint32_t i = 0; i < plan->windows->len; i++)
		link_window(image, ARRAY_AT(struct window, plan->windows, i),
			    emit_window_stub(&out, i));
	align(&out, 64);
	image->functions_at = emit_position(&out);
	if (plan->map->ranges->len)
		emit_bytes(&out, plan->functions,
			   plan->map->ranges->len * sizeof(*plan->functions));
	image->sites_at = emit_position(&out);
	if (plan->sites->len)
		emit_bytes(&out, plan->sites->data, plan->sites->len * sizeof(struct site));
	ARRAY_EACH(const struct site, site, plan->sites)
		if (site_has_stub(plan, site))
			emit_site(&out, site);
	image->size = emit_position(&out);

	ARRAY_EACH(const struct fixup, fixup, fixups) {
		uint32_t distance = labels[fixup->label] - (fixup->at + 4);
		memcpy(image->bytes + fixup->at, &distance, sizeof(distance));
	}
	retarget_branches(&out);
	return image;
}

void image_free(struct image *image)
{
	if (!image)
		return;
	g_free(image->bytes);
	g_free(image->code);
	g_array_unref(image->origins);
	g_hash_table_unref(image->traps);
	g_free(image);
}

uint32_t image_origin(const struct image *image, uint32_t at)
{
	const struct origin *origins = (struct origin *)image->origins->data;
	uint32_t low = 0;
	for (uint32_t left = image->origins->len; left > 1; left -= left / 2)
		low += origins[low + left / 2].at <= at ? left / 2 : 0;
	return origins[low].original;
}

uint32_t image_find_copy(const struct image *image, uint32_t original)
{
	ARRAY_EACH(const struct origin, origin, image->origins)
		if (origin->original == original)
			return origin->at;
	return 0;
}
