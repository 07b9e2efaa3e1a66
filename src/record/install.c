#include "record/install.h"

#include "patch/agent_code.h"
#include "patch/x86_64/decode.h"
#include "record/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	// Frames this far apart share a slot. The usual size of a stack, or less where address
	// space is rationed.
	SLOTS_SIZE = 8 << 20,
	RATIONED_SLOTS_SIZE = 256 << 10,
	PAGE = 4096,
	HOME_TABLE = 0x400, // Home has only the agent's assembly, which fits before this.
	HOME_SIZE = HOME_TABLE + sizeof(struct agent_modules),
};

uint64_t install_module_table(const struct space *space)
{
	return space->home + HOME_TABLE;
}

static bool wanted(const struct space *space, const struct loaded *module)
{
	return binaries_wanted(space->session->binaries, module->binary, module->executable);
}

// Why nothing in a process that has loaded `module` can be counted, or NULL.
static const char *process_refusal(const struct space *space, const struct loaded *module)
{
	if (elf_file_section(module->binary->file, ".go.buildinfo") ||
	    elf_file_section(module->binary->file, ".note.go.buildid"))
		return module->executable ? "it is a Go program, which moves its stacks" : NULL;
	if (module->executable && !module->binary->layout.dynamic.size &&
	    strstr(module->binary->path, "/valgrind/"))
		return "Valgrind runs some of its own code under emulation";
	if (wanted(space, module) &&
	    binaries_plan(space->session->binaries, module->binary)->uses_gs)
		return "the program uses the GS register itself";
	return NULL;
}

void install_survey(struct space *space, const struct maps *maps, pid_t tid)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", tid);
	struct stat status = {0};
	space->executable_inode = stat(link, &status) == 0 ? status.st_ino : 0;
	space_scan(space, maps, tid);
	if (space->narrow)
		space->uncounted = "it is a 32-bit program";
	ARRAY_EACH(struct loaded, module, space->modules) {
		if (!space->uncounted)
			space->uncounted = process_refusal(space, module);
		if (module->executable)
			space->traces_children = layout_links(&module->binary->layout, "ptrace");
	}
	if (geteuid() && status.st_mode & (S_ISUID | S_ISGID))
		space_note(space, "ran without its set-user-ID privilege, which it keeps only when "
				  "fnprof runs as root");
}

// Maps `size` bytes for code within reach of [start, end). 0 on failure.
static uint64_t map_near(struct injection *injection, struct maps *maps, uint64_t start,
			 uint64_t end, uint64_t size)
{
	// The place may have been taken since `maps` was read.
	for (int tries = 0; tries < 8; tries++) {
		uint64_t address = maps_reserve_near(maps, start, end, size);
		int64_t result =
			address ? INJECT(injection, SYS_mmap, address, size, PROT_READ | PROT_EXEC,
					 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1)
				: -ENOMEM;
		if (result != -EEXIST)
			return result == (int64_t)address ? address : 0;
		maps_clear(maps);
		maps_read(maps, injection->thread->tid);
	}
	return 0;
}

static struct pool *share_memory(struct injection *injection)
{
	pid_t tid = injection->thread->tid;
	int64_t remote_fd =
		INJECT(injection, SYS_memfd_create,
		       injection_argument(injection, POOL_NAME, sizeof(POOL_NAME)), MFD_CLOEXEC);
	if (remote_fd < 0)
		return NULL;
	struct rlimit limit;
	bool rationed =
		prlimit(tid, RLIMIT_AS, NULL, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
	bool small = rationed || !injection->thread->space->counting;
	g_autofree char *name = g_strdup_printf("fd/%d", (int)remote_fd);
	int fd = proc_open(tid, name, O_RDWR);
	struct pool *pool = fd < 0 ? NULL : pool_new(fd, small ? RATIONED_SLOTS_SIZE : SLOTS_SIZE);
	int64_t remote = pool ? INJECT(injection, SYS_mmap, 0,
				       pool_anchor_size(pool) + pool_arena_size(pool),
				       PROT_READ | PROT_WRITE, MAP_SHARED, remote_fd)
			      : -1;
	INJECT(injection, SYS_close, remote_fd);
	if (remote >= 0)
		pool_set_remote(pool, remote);
	else
		g_clear_pointer(&pool, pool_unref);
	return pool;
}

static void set_hook(struct space *space, struct hook *hook, uint64_t address, const void *code,
		     size_t size)
{
	if (memory_read(space, address, hook->original, size) &&
	    memory_write(space, address, code, size)) {
		hook->address = address;
		hook->size = size;
	}
}

// Whether the function at `address` does nothing, and has five bytes to itself.
static bool is_padded_return(const struct binary *binary, uint64_t address)
{
	struct cursor code = layout_bytes(&binary->layout, address);
	bool returned = false;
	struct insn insn;
	for (size_t at = 0; at < 5; at += insn.length) {
		if (at >= code.size || !decode(code.data + at, code.size - at, &insn) ||
		    (returned ? insn.flow != FLOW_PADDING && insn.opcode != 0xcc
			      : insn.flow != FLOW_RETURN && insn.opcode != 0x11e)) // endbr64
			return false;
		returned |= insn.flow == FLOW_RETURN;
	}
	for (size_t at = 0; binary->plan && at < 5; at++)
		if (binary->plan->marks[address - binary->layout.low + at] & MARK_USED)
			return false;
	return true;
}

static void set_hooks(struct space *space, const struct loaded *module)
{
	const struct binary *binary = module->binary;
	uint64_t bias = module->start - binary->layout.low;
	bool traps = space->session->options->command;
	if (binary->leak_check && traps && !space->leak_hook.address)
		set_hook(space, &space->leak_hook, bias + binary->leak_check, "\xcc", 1);
	// A loader that comes later is the guest of an emulator, which must not see our code.
	if (!binary->debug_hook || space->loader_hook.address || !space->home || space->running)
		return;
	uint64_t hook = bias + binary->debug_hook;
	struct agent_links links = {space->pool->remote,
				    space->pool->remote + offsetof(struct pool_header, zero)};
	if (binary->debug_state)
		links.loader_state = bias + binary->debug_state + offsetof(struct r_debug, r_state);
	memory_write(space, space->home + agent_exports()->links, &links, sizeof(links));
	if (is_padded_return(binary, binary->debug_hook)) {
		uint8_t jump[5] = {0xe9};
		uint32_t distance = space->home + agent_exports()->notify - (hook + sizeof(jump));
		memcpy(jump + 1, &distance, sizeof(distance));
		set_hook(space, &space->loader_hook, hook, jump, sizeof(jump));
	} else if (traps) {
		set_hook(space, &space->loader_hook, hook, "\xcc", 1);
	}
}

void install_agent(struct injection *injection, struct maps *maps)
{
	struct space *space = injection->thread->space;
	space->counting = !space->uncounted && !space->session->options->no_count;
	if (space->vdso_end)
		trampoline_install(space, space->vdso_end);
	// Home is near the loader, whose hook jumps there.
	uint64_t start = space->vdso_end, end = start;
	ARRAY_EACH(struct loaded, module, space->modules) {
		if (module->binary->debug_hook) {
			start = module->start;
			end = start + module->binary->size;
		}
	}
	space->home = map_near(injection, maps, start, end, HOME_SIZE);
	space->pool = space->home ? share_memory(injection) : NULL;
	g_assert(agent_exports()->compiled <= HOME_TABLE);
	if (space->pool &&
	    memory_write(space, space->home, agent_code, agent_exports()->compiled)) {
		space->budget = pool_new_budget(space->pool, space->session->options->memory_limit);
		return;
	}
	g_clear_pointer(&space->pool, pool_unref);
	space->home = 0;
	if (space->counting)
		space->uncounted =
			injection->status.seccomp_mode
				? "a seccomp filter might forbid the calls that counting needs"
				: "memory could not be shared with it";
	space->counting = false;
}

// Writes `code` over each run of pages in which the patched code differs from the file's.
static bool write_code(const struct space *space, const struct loaded *module, const uint8_t *code)
{
	const struct plan *plan = module->binary->plan;
	const uint8_t *patched = module->binary->image->code;
	uint32_t run = 0;
	for (uint32_t at = 0, end; run < plan->size; at = end) {
		end = MIN(plan->size, at + PAGE - (module->start + at) % PAGE);
		if (memcmp(patched + at, plan->code + at, end - at) != 0)
			continue;
		if (at > run && !memory_write(space, module->start + run, code + run, at - run))
			return false;
		run = end;
	}
	return true;
}

// Returns why it could not be done, or NULL.
static const char *map_image(struct injection *injection, struct maps *maps, struct loaded *module)
{
	struct space *space = injection->thread->space;
	struct binary *binary = module->binary;
	const struct plan *plan = binaries_plan(space->session->binaries, binary);
	if (plan->refusal)
		return plan->refusal;
	if (elf_file_section(binary->file, ".go.buildinfo"))
		return "it is Go code, which moves its stacks";
	if (space->session->options->pid && !attach_is_pristine(space, module))
		return "its code in memory is not that of its file";
	// Copies of its instructions refer to its data too.
	uint64_t bias = module->start - binary->layout.low, size = image_size_limit(plan);
	const GArray *segments = binary->layout.segments;
	const GElf_Phdr *last = ARRAY_AT(GElf_Phdr, segments, segments->len - 1);
	uint64_t address =
		map_near(injection, maps, bias + ARRAY_AT(GElf_Phdr, segments, 0)->p_vaddr,
			 bias + last->p_vaddr + last->p_memsz, size);
	if (!address)
		return "no memory could be mapped near it";
	struct image_options options = {(int64_t)(address - module->start), binary->code_id,
					space->pool->slots_size - sizeof(struct slot)};
	if (!binary->image || memcmp(&binary->image->options, &options, sizeof(options)) != 0) {
		image_free(binary->image);
		binary->image = image_new(plan, &options);
	}
	if (!memory_write(space, address, binary->image->bytes, binary->image->size))
		return "its memory could not be written";
	module->image = address;
	module->image_size = size;
	return NULL;
}

static uint64_t table_entry(const struct space *space, int index)
{
	return install_module_table(space) + offsetof(struct agent_modules, entries) +
	       index * sizeof(struct agent_module);
}

static void set_entry_size(const struct space *space, int index, uint32_t size)
{
	memory_write(space, table_entry(space, index) + offsetof(struct agent_module, size), &size,
		     sizeof(size));
}

// Adds the module to the agent's table, which other threads may be reading.
static bool publish(struct space *space, struct loaded *module)
{
	bool taken[MODULE_LIMIT] = {false};
	uint64_t count = 0;
	ARRAY_EACH(struct loaded, other, space->modules) {
		if (other->entry >= 0)
			taken[other->entry] = true;
		count = MAX(count, (uint64_t)other->entry + 1);
	}
	const bool *free = memchr(taken, false, sizeof(taken));
	if (!free)
		return false;
	const struct binary *binary = module->binary;
	const struct layout *layout = &binary->layout;
	uint64_t bias = module->start - layout->low, eh_frame = bias + layout->eh_frame.address;
	struct agent_module entry = {
		.start = module->start,
		.code_id = binary->code_id,
		.eh_frame = {(const uint8_t *)eh_frame, layout->eh_frame.size, eh_frame},
		.eh_frame_header =
			(const int32_t *)(layout->eh_frame_header ? bias + layout->eh_frame_header
								  : 0),
	};
	if (module->image) {
		entry.sites = (const struct site *)(module->image + binary->image->sites_at);
		entry.site_count = binary->plan->sites->len;
		entry.functions = (const struct agent_function *)(module->image +
								  binary->image->functions_at);
		entry.function_count = binary->map->ranges->len;
	}
	module->entry = (int)(free - taken);
	count = MAX(count, (uint64_t)module->entry + 1);
	memory_write(space, table_entry(space, module->entry), &entry, sizeof(entry));
	set_entry_size(space, module->entry, binary->size);
	return memory_write(space, install_module_table(space), &count, sizeof(count));
}

static void forget(struct injection *injection, const struct loaded *module)
{
	const struct space *space = injection->thread->space;
	if (module->entry >= 0)
		set_entry_size(space, module->entry, 0);
	if (module->image)
		INJECT(injection, SYS_munmap, module->image, module->image_size);
	for (guint i = 0; module->entry >= 0 && i < space_arena_count(space); i++)
		if (space_arena(space, i))
			arena_view_forget_code(space_arena(space, i), module->start,
					       module->binary->size);
}

static void settle(struct injection *injection, struct maps *maps, struct loaded *module)
{
	struct space *space = injection->thread->space;
	const char *failure = space->uncounted;
	bool count = wanted(space, module);
	module->settled = true;
	if (space->counting && count)
		failure = map_image(injection, maps, module);
	if (space->counting && !publish(space, module))
		failure = "the process has over 4,096 modules";
	if (module->image && !failure) {
		injection_finish(injection); // It holds this thread's registers.
		attach_move_threads(space, module);
		if (!write_code(space, module, module->binary->image->code))
			failure = "its code could not be written";
	}
	if (count && failure && !tracee_was_killed(injection->thread))
		module->binary->missed = failure;
	set_hooks(space, module);
}

void install_modules(struct injection *injection, struct maps *maps)
{
	struct space *space = injection->thread->space;
	for (guint i = space->modules->len; i--;) {
		if (ARRAY_AT(struct loaded, space->modules, i)->gone) {
			forget(injection, ARRAY_AT(struct loaded, space->modules, i));
			g_array_remove_index(space->modules, i);
		}
	}
	ARRAY_EACH(struct loaded, module, space->modules)
		if (!module->settled)
			settle(injection, maps, module);
	space->running = true;
}

bool install_follow_loader(struct tracee *thread)
{
	struct space *space = thread->space;
	struct maps maps;
	maps_read(&maps, thread->tid);
	space_scan(space, &maps, thread->tid);
	const char *refusal = NULL;
	ARRAY_EACH(struct loaded, module, space->modules)
		if (!module->settled && !refusal && space->counting)
			refusal = process_refusal(space, module);
	struct injection injection = injection_for(thread);
	if (refusal)
		space->uncounted = refusal;
	else
		install_modules(&injection, &maps);
	injection_finish(&injection);
	maps_clear(&maps);
	return !refusal;
}

void install_restore_code(struct space *space)
{
	ARRAY_EACH(struct loaded, module, space->modules)
		if (module->image && !module->gone)
			write_code(space, module, module->binary->plan->code);
	struct hook *hooks[] = {&space->loader_hook, &space->leak_hook};
	for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++) {
		if (hooks[i]->address)
			memory_write(space, hooks[i]->address, hooks[i]->original, hooks[i]->size);
		hooks[i]->address = 0;
	}
}

void install_unmap(struct injection *injection)
{
	const struct space *space = injection->thread->space;
	ARRAY_EACH(struct loaded, module, space->modules)
		if (module->image)
			INJECT(injection, SYS_munmap, module->image, module->image_size);
	if (space->pool) {
		INJECT(injection, SYS_munmap, space->home, HOME_SIZE);
		INJECT(injection, SYS_munmap, space->pool->remote, pool_anchor_size(space->pool));
	}
}
