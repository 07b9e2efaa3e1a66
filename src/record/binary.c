#include "record/binary.h"

#include "profile/pattern.h"
#include "symbols/demangle.h"
#include "util/text.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define DEBUG_HOOK "_dl_debug_state"
#define LEAK_CHECK "_ZN11__sanitizer12StopTheWorldEPFvRKNS_20SuspendedThreadsListEPvES3_"

struct binaries {
	const struct record_options *options;
	GPtrArray *all;
	GHashTable *by_file;
	struct binary *vdso;
	uint32_t next_id;
	GHashTable *matched; // The patterns, by address, that have matched something.
};

static guint hash_file(gconstpointer key)
{
	return ((const struct stat *)key)->st_ino;
}

static gboolean same_file(gconstpointer a, gconstpointer b)
{
	const struct stat *x = a, *y = b;
	return x->st_ino == y->st_ino && x->st_dev == y->st_dev && x->st_size == y->st_size &&
	       x->st_mtim.tv_sec == y->st_mtim.tv_sec && x->st_mtim.tv_nsec == y->st_mtim.tv_nsec;
}

static void binary_free(gpointer data)
{
	struct binary *binary = data;
	source_map_free(binary->sources);
	image_free(binary->image);
	plan_free(binary->plan);
	code_map_free(binary->map);
	g_clear_pointer(&binary->names, g_string_chunk_free);
	layout_clear(&binary->layout);
	elf_file_free(binary->debug);
	elf_file_free(binary->file);
	if (binary->fd >= 0)
		close(binary->fd);
	g_free(binary);
}

struct binaries *binaries_new(const struct record_options *options)
{
	struct binaries *binaries = g_new(struct binaries, 1);
	*binaries = (struct binaries){
		.options = options,
		.all = g_ptr_array_new_with_free_func(binary_free),
		.by_file = g_hash_table_new(hash_file, same_file),
		.next_id = CODE_FIRST,
		.matched = g_hash_table_new(NULL, NULL),
	};
	return binaries;
}

void binaries_free(struct binaries *binaries)
{
	g_hash_table_unref(binaries->matched);
	g_hash_table_unref(binaries->by_file);
	g_ptr_array_unref(binaries->all);
	g_free(binaries);
}

GPtrArray *binaries_all(const struct binaries *binaries)
{
	return binaries->all;
}

static const char *dynamic_string(const struct layout *layout, uint64_t offset)
{
	struct cursor names = layout_table(layout, DT_STRTAB, DT_STRSZ);
	cursor_bytes(&names, offset);
	return cursor_string(&names);
}

static void find_hooks(struct binary *binary)
{
	const struct layout *layout = &binary->layout;
	uint64_t soname = layout_dynamic(layout, DT_SONAME);
	const char *name = dynamic_string(layout, soname);
	// A loader needs no library, and neither does a static program, which holds one.
	if (!layout_dynamic(layout, DT_NEEDED)) {
		binary->debug_hook = elf_file_symbol_address(binary->file, DEBUG_HOOK);
		binary->debug_state = elf_file_symbol_address(binary->file, "_r_debug");
		binary->loader = binary->debug_hook && soname;
	}
	binary->runtime = binary->loader || g_str_has_prefix(name, "libc.so") ||
			  g_str_has_prefix(name, "libpthread.so");
	if (!soname || strstr(name, "asan") || strstr(name, "lsan"))
		binary->leak_check = elf_file_symbol_address(binary->file, LEAK_CHECK);
}

static struct binary *add(struct binaries *binaries, struct elf_file *file, int fd)
{
	struct binary *binary = g_new(struct binary, 1);
	*binary = (struct binary){.file = file, .fd = fd};
	if (!file || !layout_init(&binary->layout, file) ||
	    binary->layout.high - binary->layout.low >= UINT32_MAX - binaries->next_id) {
		binary_free(binary);
		return NULL;
	}
	binary->path = file->path;
	binary->code_id = binaries->next_id;
	binary->size = binary->layout.high - binary->layout.low;
	binaries->next_id += binary->size;
	g_ptr_array_add(binaries->all, binary);
	if (!binary->layout.narrow)
		find_hooks(binary);
	return binary;
}

struct binary *binaries_open(struct binaries *binaries, int fd, const char *path)
{
	struct stat status = {0};
	fstat(fd, &status);
	struct binary *binary = g_hash_table_lookup(binaries->by_file, &status);
	if (binary) {
		close(fd);
		return binary;
	}
	binary = add(binaries, elf_file_from_fd(fd, path, NULL), fd);
	if (binary) {
		binary->status = status;
		g_hash_table_insert(binaries->by_file, &binary->status, binary);
	}
	return binary;
}

// Every 64-bit process has the same vDSO, so ours serves.
struct binary *binaries_vdso(struct binaries *binaries)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!binaries->vdso && header) {
		g_autoptr(GBytes) bytes = g_bytes_new(
			header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
		binaries->vdso = add(binaries, elf_file_from_bytes(bytes, "[vdso]", NULL), -1);
	}
	return binaries->vdso;
}

static bool in_system_folder(const char *path)
{
	static const char *const folders[] = {"/lib/", "/lib64/", "/lib32/"};
	if (g_str_has_prefix(path, "/usr/"))
		path += strlen("/usr");
	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
		if (g_str_has_prefix(path, folders[i]))
			return true;
	return false;
}

// `libz` names libz.so.1.2.13, as do its whole name, its soname and its path.
static bool names_binary(const char *pattern, const struct binary *binary)
{
	const char *name = text_basename(binary->path);
	g_autofree char *stem = g_strndup(name, strcspn(name, "."));
	g_autofree char *unversioned = g_strndup(name, strcspn(name, "-"));
	const char *soname =
		dynamic_string(&binary->layout, layout_dynamic(&binary->layout, DT_SONAME));
	g_autofree char *link = g_strconcat(stem, ".so", NULL);
	const char *spellings[] = {binary->path, name, stem, unversioned, link, soname};
	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
		if (g_pattern_match_simple(pattern, spellings[i]))
			return true;
	struct stat status;
	return strchr(pattern, '/') && stat(pattern, &status) == 0 &&
	       same_file(&status, &binary->status);
}

bool binaries_wanted(struct binaries *binaries, const struct binary *binary, bool executable)
{
	if (binaries->options->no_count || binary->loader || binary->fd < 0)
		return false;
	bool wanted = executable || !in_system_folder(binary->path);
	for (char **pattern = binaries->options->count_in; pattern && *pattern; pattern++) {
		if (names_binary(*pattern, binary)) {
			g_hash_table_add(binaries->matched, *pattern);
			wanted = true;
		}
	}
	return wanted;
}

bool binaries_may_follow(const struct binaries *binaries, const struct binary *executable)
{
	const struct layout *layout = &executable->layout;
	return binaries->options->count_in || layout_dynamic(layout, DT_RUNPATH) ||
	       layout_dynamic(layout, DT_RPATH) || g_getenv("LD_LIBRARY_PATH") ||
	       g_getenv("LD_PRELOAD");
}

// Whether each range matches any of `patterns`. The caller frees the result.
static bool *match(struct binaries *binaries, struct matcher *matcher, char **patterns,
		   size_t count)
{
	bool *matches = g_new0(bool, count);
	for (; patterns && *patterns; patterns++)
		if (matcher_mark(matcher, *patterns, matches))
			g_hash_table_add(binaries->matched, *patterns);
	return matches;
}

// Applies --only and --skip, whose patterns are those of the reports.
static void apply_patterns(struct binaries *binaries, const struct binary *binary, bool *wanted)
{
	const struct record_options *options = binaries->options;
	const GArray *ranges = binary->map->ranges;
	g_autoptr(Profile) functions = profile_new();
	uint32_t module = profile_add_module(functions, binary->path, NULL);
	ARRAY_EACH(const struct code_range, range, ranges) {
		g_autofree char *name = binary_function_name(binary, range, true);
		uint32_t function = profile_add_function(
			functions, (struct function){name, range->symbol, NULL,
						     binary->layout.low + range->start, module});
		profile_add_node(functions, PROFILE_NONE,
				 profile_function_location(functions, function));
	}
	g_autoptr(Matcher) matcher = matcher_new(functions);
	g_autofree bool *only = match(binaries, matcher, options->only, ranges->len);
	g_autofree bool *skip = match(binaries, matcher, options->skip, ranges->len);
	for (uint32_t i = 0; i < ranges->len; i++)
		wanted[i] &= (only[i] || !options->only) && !skip[i];
}

char *binary_function_name(const struct binary *binary, const struct code_range *range,
			   bool demangled)
{
	if (range->symbol) {
		char *name = demangled ? demangle(range->symbol) : NULL;
		return name ? name : g_strdup(range->symbol);
	}
	const char *module = text_basename(binary->path);
	return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", module,
			       binary->layout.low + range->start);
}

const struct plan *binaries_plan(struct binaries *binaries, struct binary *binary)
{
	if (binary->plan)
		return binary->plan;
	const struct code_map *map = binary_map(binary);
	g_autofree bool *wanted = g_new0(bool, map->ranges->len);
	for (uint32_t i = 0; i < map->ranges->len; i++) {
		// The supervisor hooks these two itself.
		uint64_t address = binary->layout.low + code_map_range(map, i)->start;
		wanted[i] = address != binary->debug_hook && address != binary->leak_check;
	}
	if (binaries->options->only || binaries->options->skip)
		apply_patterns(binaries, binary, wanted);
	// A trap would kill a process that outlives us.
	struct plan_options options = {binaries->options->command != NULL, wanted};
	g_atomic_pointer_set(&binary->plan, plan_new(map, &options)); // The namer may be looking.
	return binary->plan;
}

void binaries_note_unmatched(const struct binaries *binaries, GPtrArray *notes)
{
	const struct record_options *options = binaries->options;
	const struct {
		char **patterns;
		const char *option, *things;
	} lists[] = {
		{options->count_in, "--count-in", "library that was loaded and can be counted"},
		{options->only, "--only", "function of a module that was counted"},
		{options->skip, "--skip", "function of a module that was counted"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		for (char **pattern = lists[i].patterns; pattern && *pattern; pattern++)
			if (!g_hash_table_contains(binaries->matched, *pattern))
				g_ptr_array_add(notes, g_strdup_printf("%s '%s' matched no %s.",
								       lists[i].option, *pattern,
								       lists[i].things));
}

const struct code_map *binary_map(struct binary *binary)
{
	if (binary->map)
		return binary->map;
	if (!elf_file_section(binary->file, ".symtab") ||
	    !elf_file_section(binary->file, ".debug_info"))
		binary->debug = elf_file_open_debug(binary->file);
	g_autoptr(Symtab) symtab = symtab_new(binary->file, binary->debug);
	binary->map = code_map_new(&binary->layout, symtab);
	// The names must outlast the file, which a build may overwrite once its program has ended.
	binary->names = g_string_chunk_new(1 << 16);
	ARRAY_EACH(struct code_range, range, binary->map->ranges) {
		if (!range->symbol)
			continue;
		range->symbol = g_string_chunk_insert(binary->names, range->symbol);
		if (g_str_equal(range->symbol, "main"))
			binary->main_id = binary->code_id + range->start;
	}
	return binary->map;
}

bool binary_changed(const struct binary *binary)
{
	struct stat now;
	return binary->fd >= 0 &&
	       (fstat(binary->fd, &now) != 0 || !same_file(&now, &binary->status));
}

struct binary *binary_with(const GPtrArray *all, uint32_t code_id)
{
	for (uint32_t low = 0, high = all->len; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		struct binary *binary = all->pdata[middle];
		if (code_id - binary->code_id < binary->size)
			return binary;
		if (code_id < binary->code_id)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}

uint32_t binary_function(struct binary *binary, uint32_t code_id)
{
	uint32_t range = code_map_find(binary_map(binary), code_id - binary->code_id);
	return range == NO_RANGE ? NO_RANGE : code_map_range(binary->map, range)->owner;
}

bool binary_is_start_up(const struct binary *binary, uint32_t function_id)
{
	if (binary->layout.low + (function_id - binary->code_id) == binary->layout.entry)
		return true;
	return binary->runtime && !binary->plan;
}
