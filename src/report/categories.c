#include "report/categories.h"

#include "format/lines.h"
#include "profile/pattern.h"
#include "profile/stacks.h"

#define OTHER "other"

// Entry points of the C and C++ libraries, and the internal names that their time lands in. A
// callee inherits its caller's category, so helpers need no rule.
static const char *const built_in[][2] = {
	{"alloc",
	 "malloc calloc realloc reallocarray free cfree memalign aligned_alloc posix_memalign "
	 "valloc _int_malloc _int_free* _int_realloc __libc_malloc __libc_calloc __libc_realloc "
	 "__libc_free __GI___libc_malloc __GI___libc_free "
	 "malloc_consolidate mmap mmap64 munmap mremap madvise brk sbrk 'operator new' 'operator "
	 "new[]' 'operator delete' 'operator delete[]'"},
	{"copy", "memcpy mempcpy memmove memset bzero strcpy stpcpy strncpy strcat strdup strndup "
		 "__memcpy_* "
		 "__mempcpy_* __memmove_* __memset_* __strcpy_* __stpcpy_* __strncpy_* __strcat_*"},
	{"string", "strlen strnlen strcmp strncmp strcasecmp strcoll strchr strrchr strstr strspn "
		   "strcspn memcmp bcmp memchr memrchr memmem "
		   "__strlen_* __strnlen_* __strcmp_* __strncmp_* __strcasecmp_* __strchr* "
		   "__strrchr_* __strstr_* __strspn_* __strcspn_* __memcmp* __memchr_* __memrchr_* "
		   "sprintf snprintf vsprintf vsnprintf asprintf __sprintf_chk __snprintf_chk "
		   "__vsnprintf_chk sscanf __isoc*_sscanf strtod strtof strtol strtoll strtoul "
		   "strtoull atoi"},
	{"io", "read write pread pread64 pwrite pwrite64 readv writev open open64 openat openat64 "
	       "close lseek lseek64 stat stat64 fstat fstat64 fstatat fstatat64 lstat lstat64 "
	       "fsync fdatasync ioctl readdir readdir64 fopen fopen64 fclose fread fwrite fflush "
	       "fgets fputs puts getc putc fgetc fputc getline getdelim printf fprintf vfprintf "
	       "__printf_chk __fprintf_chk _IO_file_* send sendto sendmsg sendfile recv recvfrom "
	       "recvmsg accept accept4 connect std::basic_filebuf::* std::__basic_file::*"},
	{"lock", "pthread_mutex_* pthread_rwlock_* pthread_spin_* pthread_barrier_wait "
		 "__lll_lock_* sem_post"},
	{"wait", "pthread_cond_* pthread_join sem_wait sem_timedwait sem_clockwait sleep usleep "
		 "nanosleep clock_nanosleep poll ppoll select pselect "
		 "epoll_wait epoll_pwait wait wait4 waitpid waitid sched_yield "
		 "std::condition_variable::* std::thread::join"},
	{"math", "module:libm.so* module:libm-*.so module:libmvec.so*"},
	{"exceptions", "__cxa_throw __cxa_rethrow __cxa_allocate_exception _Unwind_RaiseException "
		       "_Unwind_Resume"},
	{"loader", "_dl_start _dl_map_object _dl_relocate_object _dl_fixup _dl_runtime_resolve* "
		   "dlopen dlsym"},
};

static void clear_rule(void *data)
{
	struct category_rule *rule = data;
	g_free(rule->name);
	g_strfreev(rule->patterns);
}

GArray *categories_new(void)
{
	GArray *rules = ARRAY_NEW(struct category_rule);
	g_array_set_clear_func(rules, clear_rule);
	return rules;
}

void categories_add_built_in(GArray *rules)
{
	for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++) {
		struct category_rule rule = {g_strdup(built_in[i][0]), .built_in = true};
		g_shell_parse_argv(built_in[i][1], NULL, &rule.patterns, NULL);
		g_array_append_val(rules, rule);
	}
}

// Returns what is wrong with the line, or NULL.
static const char *add_rule(GArray *rules, const char *line)
{
	size_t length = strcspn(line, " \t:=");
	const char *rest = line + length + strspn(line + length, " \t");
	rest += *rest == ':' || *rest == '=';
	g_auto(GStrv) patterns = NULL;
	g_autoptr(GError) error = NULL;
	if (!length || !g_shell_parse_argv(rest, NULL, &patterns, &error))
		return g_error_matches(error, G_SHELL_ERROR, G_SHELL_ERROR_BAD_QUOTING)
			       ? "a quote is not closed"
			       : "expected a category and then its patterns";
	// No name ends in a comma, so one there can only be a list's.
	for (char **pattern = patterns; *pattern; pattern++)
		if (g_str_has_suffix(*pattern, ","))
			(*pattern)[strlen(*pattern) - 1] = '\0';
	struct category_rule rule = {g_strndup(line, length), g_steal_pointer(&patterns)};
	g_array_append_val(rules, rule);
	return NULL;
}

bool categories_read(GArray *rules, const char *path, GError **error)
{
	g_autofree char *text = NULL;
	size_t size;
	if (!g_file_get_contents(path, &text, &size, error))
		return false;
	if (!g_utf8_validate_len(text, size, NULL))
		return fail(error, ERROR_DAMAGED, "%s: not UTF-8 text", path);
	struct lines lines = lines_start(&(struct input){(const uint8_t *)text, size});
	uint32_t earlier = rules->len;
	g_autoptr(GString) scratch = g_string_new(NULL);
	for (struct span line; lines_next_filled(&lines, &line);) {
		const char *problem =
			span_starts(line, "#") ? NULL : add_rule(rules, span_string(line, scratch));
		if (memchr(line.start, '\r', span_size(line)))
			problem = "lines must end in LF or CRLF";
		if (problem) {
			lines_fail(&lines, line, problem, error);
			g_prefix_error(error, "%s: ", path);
			return false;
		}
	}
	return rules->len > earlier ||
	       fail(error, ERROR_DAMAGED, "%s: there are no rules in it", path);
}

static uint32_t category_row(struct table *table, const char *name, bool always_shown)
{
	uint32_t at = 0;
	while (at < table->rows->len && !g_str_equal(table_row(table, at)->label, name))
		at++;
	struct row row = {.label = g_string_chunk_insert(table->strings, name),
			  .function = PROFILE_NONE};
	if (at == table->rows->len)
		g_array_append_val(table->rows, row);
	table_row(table, at)->figures.used |= always_shown;
	return at;
}

// The row of each function's category, or PROFILE_NONE.
static uint32_t *classify(struct table *table, const GArray *rules)
{
	uint32_t count = table->profile->functions->len, *categories = indices_new(count);
	g_autoptr(Matcher) matcher = matcher_new(table->profile);
	g_autofree bool *matched = g_new0(bool, count);
	ARRAY_EACH(struct category_rule, rule, rules) {
		uint32_t row = category_row(table, rule->name, !rule->built_in);
		for (char **pattern = rule->patterns; *pattern; pattern++) {
			bool whole = rule->built_in && !g_str_has_prefix(*pattern, "module:");
			g_autofree char *scoped = g_strconcat(whole ? "::" : "", *pattern, NULL);
			matcher_mark(matcher, scoped, matched);
		}
		for (uint32_t i = 0; i < count; i++)
			if (matched[i] && categories[i] == PROFILE_NONE)
				categories[i] = row;
	}
	return categories;
}

void report_categories(GPtrArray *tables, const struct profile *profile, const GArray *rules,
		       const struct report_options *options)
{
	static const struct column columns[] = {
		{COLUMN_TEXT, "name", .offset = offsetof(struct row, label)},
		{COLUMN_SELF_SHARE, NULL, "share"},
		{COLUMN_SELF, "self", "self"},
		{COLUMN_FUNCTION, NULL, "category"},
	};
	struct table *table = table_new("categories", profile, options->metric, sizeof(struct row));
	TABLE_ADD_COLUMNS(table, columns);
	g_autofree uint32_t *categories = classify(table, rules);
	uint32_t other = category_row(table, OTHER, true);
	g_autofree int64_t *self = stacks_self(profile, options->metric);
	// Each entry turns from the node's function into its category.
	g_autofree uint32_t *of_node = stacks_functions(profile);
	for (uint32_t i = 0; i < profile->nodes->len; i++) {
		uint32_t parent = profile_node(profile, i)->parent;
		of_node[i] = categories[of_node[i]];
		if (of_node[i] == PROFILE_NONE)
			of_node[i] = parent == PROFILE_NONE ? other : of_node[parent];
		struct figures *figures = &table_row(table, of_node[i])->figures;
		figures->total = figures->self += self[i];
		figures->used |= self[i] != 0;
	}
	for (uint32_t i = table->rows->len; i--;)
		if (!table_row(table, i)->figures.used)
			g_array_remove_index(table->rows, i);
	table_add_caveats(table);
	table_select(table, report_selection(options, SORT_SELF, 0));
	g_ptr_array_add(tables, table);
}
