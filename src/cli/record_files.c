#include "cli/record_files.h"

#include "format/format.h"

#include <string.h>

static const char *mpi_rank(void)
{
	static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
						"SLURM_PROCID"};
	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
		if (g_getenv(variables[i]))
			return g_getenv(variables[i]);
	return NULL;
}

static char *fill_in(const char *pattern, pid_t pid, GError **error)
{
	g_autoptr(GString) path = g_string_new(NULL);
	for (const char *at = pattern; *at; at++) {
		if (*at != '%' || *++at == '%') {
			g_string_append_c(path, *at);
		} else if (*at == 'h') {
			g_string_append(path, g_get_host_name());
		} else if (*at == 'p') {
			g_string_append_printf(path, "%d", pid);
		} else if (*at == 't') {
			g_autoptr(GDateTime) now = g_date_time_new_now_utc();
			g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
			g_string_append(path, time);
		} else if (*at == 'r' && mpi_rank()) {
			g_string_append(path, mpi_rank());
		} else {
			fail(error, ERROR_USAGE, "-o %s: %s", pattern,
			     *at == 'r' ? "%r needs an MPI rank, and no launcher has set one"
					: "only %h, %p, %t, %r and %% have a meaning");
			return NULL;
		}
	}
	return g_string_free(g_steal_pointer(&path), FALSE);
}

char *record_files_next(const struct record_files *files)
{
	if (!files->series)
		return g_strdup(files->path);
	const char *slash = strrchr(files->path, '/');
	const char *name = slash ? slash + 1 : files->path;
	const char *dot = strrchr(name, '.');
	const char *extension = dot && dot > name ? dot : name + strlen(name);
	return g_strdup_printf("%.*s.%u%s", (int)(extension - files->path), files->path,
			       files->intervals + 1, extension);
}

// A slip such as `-o ./program -- ./program` must not cost the user the program.
static bool is_program(const char *path)
{
	char start[4] = "";
	FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
	bool read = file && fread(start, 1, sizeof(start), file) == sizeof(start);
	if (file)
		fclose(file);
	return read && (memcmp(start, "\177ELF", 4) == 0 || memcmp(start, "#!", 2) == 0);
}

// The later intervals of an earlier series would be taken for part of this one.
static void set_aside_old_series(struct record_files files)
{
	for (files.intervals = 1;; files.intervals++) {
		g_autofree char *path = record_files_next(&files);
		g_autofree char *old = g_strconcat(path, ".old", NULL);
		if (rename(path, old) != 0)
			return;
	}
}

bool record_files_prepare(struct record_files *files, pid_t pid, GError **error)
{
	if (g_str_equal(files->pattern, "-"))
		return fail(error, ERROR_USAGE,
			    "-o -: standard output is the program's, so name a file");
	files->path = fill_in(files->pattern, pid, error);
	g_autofree char *first = files->path ? record_files_next(files) : NULL;
	if (first && is_program(first))
		return fail(error, ERROR_USAGE,
			    "-o %s: that is a program, which the profile would replace", first);
	g_autoptr(Output) output = first ? output_open(first, error) : NULL;
	if (!output)
		return false;
	if (!output->temporary)
		files->stream = g_steal_pointer(&output);
	return true;
}

bool record_files_save(struct record_files *files, const struct profile *profile,
		       enum record_reason reason, GError **error)
{
	if (files->stream && reason == RECORD_CHECKPOINT)
		return true;
	if (files->series && !files->intervals && !files->replacing)
		set_aside_old_series(*files);
	g_autofree char *path = record_files_next(files);
	g_autoptr(Output) output =
		files->stream ? g_steal_pointer(&files->stream) : output_open(path, error);
	bool saved =
		output &&
		format_fnprof.write(profile, &(struct write_options){0}, output->stream, error) &&
		output_commit(output, !files->replacing, error);
	files->replacing = reason == RECORD_CHECKPOINT && (saved || files->replacing);
	files->intervals += reason != RECORD_CHECKPOINT;
	return saved;
}

void record_files_clear(struct record_files *files)
{
	g_free(files->path);
	output_free(files->stream);
}
