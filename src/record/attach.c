#include "record/attach.h"

#include "patch/agent_code.h"
#include "record/unwinder.h"

#include <string.h>
#include <sys/ucontext.h>

// Calls `visit` with the address of each rip that the kernel has saved on the thread's stack for a
// signal handler, until that returns false.
static bool each_saved_pc(struct tracee *thread,
			  bool (*visit)(struct tracee *, uint64_t, const void *), const void *data)
{
	static const uint8_t sigreturn[] = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05};
	GArray *frames = thread->session->frames;
	struct user_regs_struct regs;
	if (!tracee_get_regs(thread, &regs))
		return true;
	for (int nested = 0; nested < 64; nested++) {
		uint8_t code[sizeof(sigreturn)];
		uint64_t pc = space_original_pc(thread->space, regs.rip), context = regs.rsp;
		unwind_stack(thread, machine_of(&regs, pc), NULL, frames);
		uint64_t entry = ARRAY_AT(struct stack_frame, frames, frames->len - 1)->sp;
		if (entry && memory_read(thread->space, entry, &pc, sizeof(pc)))
			context = entry + sizeof(pc);
		gregset_t saved;
		uint64_t saved_at = context + offsetof(ucontext_t, uc_mcontext.gregs);
		if (!memory_read(thread->space, pc, code, sizeof(code)) ||
		    memcmp(code, sigreturn, sizeof(code)) != 0 ||
		    !memory_read(thread->space, saved_at, saved, sizeof(saved)))
			break;
		if (!visit(thread, saved_at + REG_RIP * sizeof(*saved), data))
			return false;
		regs = (struct user_regs_struct){.rip = saved[REG_RIP],
						 .rsp = saved[REG_RSP],
						 .rbp = saved[REG_RBP],
						 .rbx = saved[REG_RBX]};
	}
	return true;
}

static bool move_saved_pc(struct tracee *thread, uint64_t address, const void *module)
{
	struct space *space = thread->space;
	uint64_t pc = 0;
	memory_read(space, address, &pc, sizeof(pc));
	uint64_t copy = space_module_at(space, pc) == module ? space_resume_pc(space, pc) : pc;
	if (copy != pc)
		space->may_return_to_stub |= memory_write(space, address, &copy, sizeof(copy));
	return true;
}

void attach_move_threads(const struct space *space, const struct loaded *module)
{
	for (guint i = 0; i < space->threads->len; i++) {
		struct tracee *thread = space->threads->pdata[i];
		struct user_regs_struct regs;
		if (thread->state != THREAD_PARKED || !tracee_get_regs(thread, &regs))
			continue;
		if (space_module_at(space, regs.rip) == module) {
			regs.rip = space_resume_pc(space, regs.rip);
			tracee_set_regs(thread, &regs);
		}
		each_saved_pc(thread, move_saved_pc, module);
	}
}

// Whether `size` bytes of a module's code, from `at` on, are in memory as in its file.
static bool is_as_in_file(const struct space *space, const struct loaded *module, uint64_t at,
			  size_t size)
{
	struct cursor file = layout_bytes(&module->binary->layout, module->binary->layout.low + at);
	size = MIN(size, file.size);
	g_autofree uint8_t *code = g_malloc(size + 1);
	return !size || (memory_read(space, module->start + at, code, size) &&
			 memcmp(code, file.data, size) == 0);
}

bool attach_is_pristine(const struct space *space, const struct loaded *module)
{
	const struct layout *layout = &module->binary->layout;
	ARRAY_EACH(const GElf_Phdr, segment, layout->segments) {
		uint64_t start = MAX(segment->p_vaddr, layout->low);
		if (segment->p_flags & PF_X && start < layout->high &&
		    !is_as_in_file(space, module, start - layout->low, layout->high - start))
			return false;
	}
	return true;
}

// Whether `pc` is in an earlier recording's stubs, or in the middle of one of its patches.
static bool is_in_old_code(const struct space *space, const struct maps *maps, uint64_t pc)
{
	const struct loaded *module = space_module_at(space, pc);
	uint8_t opcode = 0;
	if (module && memory_read(space, pc, &opcode, 1)) {
		// Only our own jumps and calls can lie where the file has no instruction.
		const struct code_map *map = binary_map(module->binary);
		uint32_t range = code_map_find(map, pc - module->start);
		return (opcode == 0xe8 || opcode == 0xe9) &&
		       !is_as_in_file(space, module, pc - module->start, 1) &&
		       (range == NO_RANGE ||
			code_map_range(map, range)->start != pc - module->start);
	}
	ARRAY_EACH(const struct mapping, mapping, maps->mappings) {
		uint8_t start[sizeof(struct agent_exports)];
		if (pc >= mapping->start && pc < mapping->end)
			return memory_read(space, mapping->start, start, sizeof(start)) &&
			       memcmp(start, agent_code, sizeof(start)) == 0;
	}
	return false;
}

static bool saved_pc_is_clear(struct tracee *thread, uint64_t address, const void *maps)
{
	uint64_t pc = 0;
	memory_read(thread->space, address, &pc, sizeof(pc));
	return !is_in_old_code(thread->space, maps, pc);
}

static bool is_clear(struct tracee *thread, const struct maps *maps)
{
	struct user_regs_struct regs;
	return !tracee_get_regs(thread, &regs) || !regs.gs_base ||
	       ((will_restart(&regs) || !is_in_old_code(thread->space, maps, regs.rip)) &&
		each_saved_pc(thread, saved_pc_is_clear, maps));
}

bool attach_is_in_old_stubs(struct tracee *thread)
{
	struct user_regs_struct regs;
	if (!tracee_get_regs(thread, &regs) || !regs.gs_base)
		return false;
	struct maps maps;
	maps_read(&maps, thread->tid);
	bool clear = is_clear(thread, &maps);
	maps_clear(&maps);
	return !clear;
}

// The old stubs and tables stay mapped, but nothing leads to them any more.
static bool remove_old_patches(struct space *space, const struct maps *maps)
{
	for (guint i = 0; i < space->threads->len; i++)
		if (!is_clear(space->threads->pdata[i], maps))
			return false;
	ARRAY_EACH(const struct loaded, module, space->modules) {
		const struct layout *layout = &module->binary->layout;
		struct cursor code = layout_bytes(layout, layout->low);
		if (module->binary->fd >= 0 && !layout_has_text_relocations(layout) &&
		    !attach_is_pristine(space, module) &&
		    (code.size < module->binary->size ||
		     !memory_write(space, module->start, code.data, module->binary->size)))
			return false;
	}
	return true;
}

void attach_inspect(struct space *space, const struct maps *maps)
{
	bool has_gs = false, has_own_gs = false;
	for (guint i = 0; i < space->threads->len && !space->session->options->command; i++) {
		struct user_regs_struct regs;
		if (!tracee_get_regs(space->threads->pdata[i], &regs) || !regs.gs_base)
			continue;
		bool ours = false;
		ARRAY_EACH(const struct mapping, mapping, maps->mappings)
			ours |= regs.gs_base >= mapping->start && regs.gs_base < mapping->end &&
				g_str_has_prefix(mapping->path, "/memfd:" POOL_NAME " ");
		has_gs = true;
		has_own_gs |= !ours;
	}
	if (has_own_gs)
		space->uncounted = "the program uses the GS register itself";
	else if (has_gs && !remove_old_patches(space, maps))
		space->uncounted = "a recording that was killed left stubs that are still in use";
}
