// A row for each module, source file, thread or process.
#include "report/report.h"

#include "util/text.h"

#define UNKNOWN "[unknown]"

struct group_row {
	struct row row;
	const char *name;
	const char *within; // A thread's process, or a path's folder.
	uint32_t pid, tid;
};

static void report_by_path(struct table *table, enum report_group group)
{
	const struct profile *profile = table->profile;
	g_autoptr(GArray) paths = ARRAY_NEW(const char *);
	struct intern index = {sizeof(const char *)};
	g_autofree uint32_t *groups = g_new(uint32_t, profile->functions->len);
	for (uint32_t i = 0; i < profile->functions->len; i++) {
		const char *path = group == GROUP_FILE ? profile_function(profile, i)->file
						       : profile_module_path(profile, i);
		path = *path ? path : NULL;
		groups[i] = intern_add(&index, paths, &path);
	}
	intern_reset(&index);
	g_autofree struct figures *all = tally_groups(profile, table->metric, groups, paths->len);
	for (uint32_t i = 0; i < paths->len; i++) {
		const char *path = *ARRAY_AT(const char *, paths, i) ?: UNKNOWN,
			   *base = text_basename(path);
		struct group_row row = {
			{all[i], base, PROFILE_NONE},
			path,
			g_string_chunk_insert_len(table->strings, path, base - path)};
		row.row.figures.recursive = false;
		if (all[i].self || all[i].total || all[i].calls)
			g_array_append_val(table->rows, row);
	}
}

static void report_by_thread(struct table *table, enum report_group group)
{
	const struct profile *profile = table->profile;
	g_autoptr(GArray) owners = ARRAY_NEW(struct thread);
	struct intern index = {sizeof(struct thread)};
	g_autofree struct figures *all = tally_threads(profile, table->metric);
	for (uint32_t i = 0; i <= profile->threads->len; i++) {
		if (!all[i].used)
			continue;
		struct thread owner = i < profile->threads->len ? *profile_thread(profile, i)
								: (struct thread){"", ""};
		if (group == GROUP_PROCESS)
			owner = (struct thread){owner.process, owner.process, owner.pid};
		uint32_t at = intern_add(&index, owners, &owner);
		const char *name = *owner.name ? owner.name : UNKNOWN;
		struct group_row row = {{all[i], name, PROFILE_NONE},
					name,
					owner.process,
					owner.pid ?: PROFILE_NONE,
					owner.tid ?: PROFILE_NONE};
		if (at == table->rows->len) {
			g_array_append_val(table->rows, row);
			continue;
		}
		struct figures *sum = &table_row(table, at)->figures;
		sum->total = sum->self += all[i].self;
		sum->calls += all[i].calls;
	}
	intern_reset(&index);
}

void report_groups(GPtrArray *tables, const struct profile *profile, enum report_group group,
		   const struct report_options *options)
{
	static const char *const keys[] = {"modules", "files", "threads", "processes"};
	static const char *const titles[] = {"module", "file", "thread", "process"};
	static const struct column thread_columns[] = {
		{COLUMN_SELF_SHARE, NULL, "share"},
		{COLUMN_SELF, "self", "self"},
		{COLUMN_CALLS, "calls", "calls"},
		{COLUMN_NUMBER, "pid", "pid", offsetof(struct group_row, pid)},
	};
	static const struct column tid[] = {
		{COLUMN_NUMBER, "tid", "tid", offsetof(struct group_row, tid)}};
	static const struct column process[] = {{COLUMN_TEXT, "process", "process",
						 offsetof(struct group_row, within), .spare = 1}};
	static const struct column folder[] = {
		{COLUMN_TEXT, NULL, "folder", offsetof(struct group_row, within), .spare = 5}};
	const struct column name[] = {
		{COLUMN_TEXT, "name", .offset = offsetof(struct group_row, name)}};
	const struct column label[] = {{COLUMN_FUNCTION, NULL, titles[group]}};

	struct table *table =
		table_new(keys[group], profile, options->metric, sizeof(struct group_row));
	TABLE_ADD_COLUMNS(table, name);
	if (group == GROUP_MODULE || group == GROUP_FILE) {
		table_add_figures(table);
		report_by_path(table, group);
		table_add_caveats(table);
	} else {
		TABLE_ADD_COLUMNS(table, thread_columns);
		report_by_thread(table, group);
	}
	if (group == GROUP_THREAD)
		TABLE_ADD_COLUMNS(table, tid);
	TABLE_ADD_COLUMNS(table, label);
	if (group == GROUP_THREAD)
		TABLE_ADD_COLUMNS(table, process);
	else if (group != GROUP_PROCESS)
		TABLE_ADD_COLUMNS(table, folder);
	table_select(table, report_selection(options, SORT_SELF, SCREENFUL));
	g_ptr_array_add(tables, table);
}
