#include "record/space.h"

#include "patch/agent_code.h"

#include <fcntl.h>
#include <unistd.h>

struct space *space_new(struct session *session, pid_t tid)
{
	struct space *space = g_new(struct space, 1);
	*space = (struct space){
		.session = session,
		.threads = g_ptr_array_new(),
		.memory = proc_open(tid, "mem", O_RDWR),
		.modules = ARRAY_NEW(struct loaded),
		.spare_arenas = g_ptr_array_new(),
	};
	g_ptr_array_add(session->spaces, space);
	return space;
}

struct space *space_fork(const struct space *parent, pid_t child)
{
	struct space *space = space_new(parent->session, child);
	struct space own = *space;
	*space = *parent;
	space->threads = own.threads;
	space->memory = own.memory;
	space->spare_arenas = own.spare_arenas;
	space->modules =
		g_array_append_vals(own.modules, parent->modules->data, parent->modules->len);
	space->command = g_strdup(parent->command);
	if (space->pool)
		space->budget = pool_new_budget(pool_ref(space->pool),
						space->session->options->memory_limit);
	return space;
}

static void note_unsettled(const struct space *space, const struct loaded *module)
{
	if (!module->settled && module->sampled &&
	    binaries_wanted(space->session->binaries, module->binary, module->executable))
		module->binary->missed =
			space->uncounted ? space->uncounted : "it was loaded unseen";
}

void space_free(struct space *space)
{
	ARRAY_EACH(struct loaded, module, space->modules)
		note_unsettled(space, module);
	for (guint i = 0; i < space->spare_arenas->len; i++)
		arena_view_free(space->spare_arenas->pdata[i]);
	if (space->pool)
		pool_unref(space->pool);
	if (space->memory >= 0)
		close(space->memory);
	g_ptr_array_remove_fast(space->session->spaces, space);
	g_ptr_array_unref(space->spare_arenas);
	g_ptr_array_unref(space->threads);
	g_array_unref(space->modules);
	g_free(space->command);
	g_free(space);
}

// Where the binary's code starts, if `mapping` is of that code; or 0.
static uint64_t code_start(const struct binary *binary, const struct mapping *mapping)
{
	ARRAY_EACH(GElf_Phdr, segment, binary->layout.segments) {
		if (segment->p_flags & PF_X &&
		    (segment->p_offset & ~UINT64_C(4095)) == mapping->offset)
			return mapping->start - (segment->p_vaddr & ~UINT64_C(4095)) +
			       binary->layout.low;
	}
	return 0;
}

static void add_module(struct space *space, const struct mapping *mapping, pid_t tid)
{
	struct binaries *binaries = space->session->binaries;
	struct binary *binary = NULL;
	if (mapping->inode) {
		int fd = mapping_open(mapping, tid);
		if (fd < 0 && memory_read(space, mapping->start, &(char){0}, 1))
			space_note(space,
				   "ran code from %s, which could not be opened, so it has neither "
				   "names nor counts",
				   mapping->path);
		else if (fd >= 0)
			binary = binaries_open(binaries, fd, mapping->path);
	} else if (g_str_equal(mapping->path, "[vdso]") && !space->narrow) {
		binary = binaries_vdso(binaries);
		space->vdso_end = mapping->end;
	}
	struct loaded module = {binary, binary ? code_start(binary, mapping) : 0, mapping->inode,
				.entry = -1};
	if (!module.start)
		return;
	module.executable = binary->status.st_ino == space->executable_inode;
	g_array_append_val(space->modules, module);
}

void space_scan(struct space *space, const struct maps *maps, pid_t tid)
{
	space->scanned = space->session->now;
	if (!maps->mappings->len)
		return;
	ARRAY_EACH(struct loaded, module, space->modules)
		module->gone = true;
	ARRAY_EACH(const struct mapping, mapping, maps->mappings) {
		// Any mapping over a module's code shows that it is still there: the program may
		// have changed its protection, or moved it to huge pages.
		bool known = false;
		ARRAY_EACH(struct loaded, module, space->modules) {
			if (mapping->start < module->start + module->binary->size &&
			    module->start < mapping->end &&
			    (module->inode == mapping->inode || module->executable)) {
				module->gone = false;
				known = true;
			}
		}
		if (!known && mapping->code)
			add_module(space, mapping, tid);
	}
}

struct loaded *space_module_at(const struct space *space, uint64_t address)
{
	ARRAY_EACH(struct loaded, module, space->modules)
		if (address - module->start < module->binary->size && !module->gone)
			return module;
	return NULL;
}

struct loaded *space_image_at(const struct space *space, uint64_t address)
{
	ARRAY_EACH(struct loaded, module, space->modules)
		if (address - module->image < module->image_size)
			return module;
	return NULL;
}

uint64_t space_agent_at(const struct space *space, uint64_t address)
{
	const struct loaded *module = space_image_at(space, address);
	uint64_t start = module ? module->image : space->home;
	return start && address - start < (module ? agent_size : agent_exports()->compiled) ? start
											    : 0;
}

uint64_t space_original_pc(const struct space *space, uint64_t pc)
{
	const struct loaded *module = space_image_at(space, pc);
	if (module) {
		uint32_t original = image_origin(module->binary->image, pc - module->image);
		return original == ORIGIN_NONE ? 0 : module->start + original;
	}
	if (space_agent_at(space, pc))
		return 0;
	module = space_module_at(space, pc);
	if (!module || !module->image)
		return pc;
	// An island, or the call that ends a window.
	const struct plan *plan = module->binary->plan;
	uint32_t at = pc - module->start;
	return plan->marks[at] & MARK_USED && !(plan->marks[at] & MARK_WINDOW) ? 0 : pc;
}

uint64_t space_resume_pc(const struct space *space, uint64_t pc)
{
	const struct loaded *module = space_module_at(space, pc);
	uint32_t copy = module && !space_original_pc(space, pc)
				? image_find_copy(module->binary->image, pc - module->start)
				: 0;
	return copy ? module->image + copy : pc;
}

uint64_t space_window_start(const struct space *space, uint64_t pc)
{
	const struct loaded *module = space_module_at(space, pc);
	uint32_t at = pc - module->start;
	ARRAY_EACH(const struct window, window, module->binary->plan->windows)
		if (window->link == LINK_CALL ? at >= window->start && at < window->end
					      : window->island == at)
			return module->start + window->start;
	return pc;
}

uint64_t space_trap_target(const struct space *space, uint64_t address)
{
	const struct loaded *module = space_module_at(space, address);
	gpointer stub = module && module->image
				? g_hash_table_lookup(module->binary->image->traps,
						      GUINT_TO_POINTER(address - module->start))
				: NULL;
	return stub ? module->image + GPOINTER_TO_UINT(stub) : 0;
}

void space_note(const struct space *space, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *predicate = g_strdup_vprintf(format, args);
	va_end(args);
	g_autofree char *note = g_strdup_printf("%s %s.", space->command, predicate);
	g_hash_table_add(space->session->notes, (gpointer)g_intern_string(note));
}

guint space_arena_count(const struct space *space)
{
	return space->threads->len + space->spare_arenas->len;
}

struct arena_view *space_arena(const struct space *space, guint i)
{
	return i < space->threads->len ? ((struct tracee *)space->threads->pdata[i])->view
				       : space->spare_arenas->pdata[i - space->threads->len];
}

void space_missed_calls(struct space *space, const char *reason)
{
	ARRAY_EACH(struct loaded, module, space->modules)
		if (module->image)
			module->binary->missed = reason;
}
