#include "util/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static FILE *open_temporary(struct output *output, const struct stat *existing)
{
	if (existing && access(output->name, W_OK) != 0)
		return NULL;
	output->target = existing ? realpath(output->name, NULL) : g_strdup(output->name);
	if (!output->target)
		return NULL;
	g_autofree char *folder = g_path_get_dirname(output->target);
	g_autofree char *temporary = g_build_filename(folder, ".fnprof-XXXXXX", NULL);
	int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC,
				existing ? (int)(existing->st_mode & 0777) : 0666);
	if (fd < 0)
		return NULL;
	output->temporary = g_steal_pointer(&temporary);
	return fdopen(fd, "w");
}

struct output *output_open(const char *path, GError **error)
{
	g_autoptr(Output) output = g_new0(struct output, 1);
	if (!path || g_str_equal(path, "-")) {
		output->name = g_strdup("standard output");
		output->stream = stdout;
		return g_steal_pointer(&output);
	}
	output->name = g_strdup(path);
	struct stat status;
	if (stat(path, &status) == 0)
		output->stream = S_ISREG(status.st_mode) ? open_temporary(output, &status)
							 : fopen(path, "we");
	else if (errno == ENOENT && *path && !g_str_has_suffix(path, "/"))
		output->stream = open_temporary(output, NULL);
	if (!output->stream) {
		fail_errno(error, "cannot write %s", path);
		return NULL;
	}
	return g_steal_pointer(&output);
}

bool output_commit(struct output *output, bool keep_old, GError **error)
{
	bool written = fflush(output->stream) == 0 && !ferror(output->stream);
	if (written && output->stream != stdout)
		written = fclose(g_steal_pointer(&output->stream)) == 0;
	if (!written)
		return fail_errno(error, "cannot write %s", output->name);
	if (!output->temporary)
		return true;
	g_autofree char *old = g_strconcat(output->target, ".old", NULL);
	if (keep_old && rename(output->target, old) != 0 && errno != ENOENT)
		return fail_errno(error, "cannot keep the earlier %s as %s", output->name, old);
	if (rename(output->temporary, output->target) != 0)
		return fail_errno(error, "cannot write %s", output->name);
	g_clear_pointer(&output->temporary, g_free);
	return true;
}

void output_free(struct output *output)
{
	if (!output)
		return;
	if (output->stream && output->stream != stdout)
		fclose(output->stream);
	if (output->temporary)
		unlink(output->temporary);
	g_free(output->temporary);
	g_free(output->target);
	g_free(output->name);
	g_free(output);
}
