#include "record/namer.h"

#include "record/tracee.h"

#include <string.h>

// A counted binary up to this size has all of its debug information read ahead.
enum {
	READ_AHEAD_LIMIT = 128 << 20
};

struct namer {
	const struct session *session;
	GThreadPool *worker;
	char *command;
	int64_t epoch;		// Of the monotonic clock, in real time.
	GHashTable *read_ahead; // The binaries.
	int profiles;		// Atomic: how many are waiting or being made.
};

// One of three things: places to read ahead, a binary to, or a profile to make.
struct task {
	GArray *ids;
	struct binary *binary;
	struct naming_job job;
	enum record_reason reason;
	GPtrArray *notes;
	int64_t start_time, duration;
};

static void read_ahead(const struct namer *namer, struct binary *binary, uint32_t at)
{
	// A profile that is waiting reads only what it needs.
	const struct source_frame *frames;
	struct source_map *sources =
		g_atomic_int_get(&namer->profiles) ? NULL : binary_sources(binary);
	if (sources)
		source_map_lookup(sources, binary->layout.low + at, &frames);
}

static void make_profile(struct namer *namer, struct task *task)
{
	struct profile *profile = profile_new();
	profile->command = profile_string(profile, namer->command);
	profile->host = profile_string(profile, g_get_host_name());
	profile->start_time = task->start_time;
	profile->duration = task->duration;
	for (guint i = 0; i < task->notes->len; i++)
		profile_add_note(profile, "%s", (const char *)task->notes->pdata[i]);
	name_snapshot(&task->job, profile);
	const struct record_hooks *hooks = namer->session->hooks;
	hooks->deliver(profile, task->reason, hooks->data);
	snapshot_clear(&task->job.snapshot);
	g_free(task->job.missed);
	g_ptr_array_unref(task->notes);
	g_atomic_int_add(&namer->profiles, -1);
}

static void run_task(gpointer data, gpointer user_data)
{
	struct task *task = data;
	struct namer *namer = user_data;
	if (task->ids) {
		ARRAY_EACH(uint32_t, id, task->ids) {
			struct binary *binary = binary_with(task->job.binaries, *id);
			read_ahead(namer, binary, *id - binary->code_id);
		}
		g_array_unref(task->ids);
	} else if (task->binary) {
		ARRAY_EACH(const struct code_range, range, task->binary->map->ranges)
			read_ahead(namer, task->binary, range->start);
	} else {
		make_profile(namer, task);
	}
	g_ptr_array_unref(task->job.binaries);
	g_free(task);
}

static char *describe_command(const struct session *session)
{
	if (session->options->command) {
		GString *line = g_string_new(NULL);
		for (char **word = session->options->command; *word; word++) {
			g_autofree char *quoted = **word && !strpbrk(*word, " \t\n;'\"")
							  ? NULL
							  : g_shell_quote(*word);
			g_string_append_printf(line, "%s%s", line->len ? " " : "",
					       quoted ? quoted : *word);
		}
		return g_string_free(line, FALSE);
	}
	g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", session->options->pid);
	char *text = NULL;
	size_t size = 0;
	g_file_get_contents(path, &text, &size, NULL);
	for (size_t i = 0; i + 1 < size; i++)
		if (!text[i])
			text[i] = ' ';
	return text;
}

struct namer *namer_new(const struct session *session)
{
	struct namer *namer = g_new(struct namer, 1);
	*namer = (struct namer){session, g_thread_pool_new(run_task, namer, 1, TRUE, NULL),
				describe_command(session),
				g_get_real_time() * 1000 - monotonic_now(),
				g_hash_table_new(NULL, NULL)};
	return namer;
}

void namer_free(struct namer *namer)
{
	g_thread_pool_free(namer->worker, FALSE, TRUE);
	g_hash_table_unref(namer->read_ahead);
	g_free(namer->command);
	g_free(namer);
}

// The task gets its own list of the binaries, as the session's grows.
static void push(struct namer *namer, struct task task)
{
	const GPtrArray *all = binaries_all(namer->session->binaries);
	task.job.binaries = g_ptr_array_sized_new(all->len);
	g_ptr_array_extend(task.job.binaries, (GPtrArray *)all, NULL, NULL);
	g_thread_pool_push(namer->worker, g_memdup2(&task, sizeof(task)), NULL);
}

void namer_prepare(struct namer *namer, const GArray *ids)
{
	if (!ids->len)
		return;
	push(namer, (struct task){.ids = g_array_copy((GArray *)ids)});
	ARRAY_EACH(uint32_t, id, ids) {
		struct binary *binary = binary_with(binaries_all(namer->session->binaries), *id);
		const struct elf_file *file = binary->debug ? binary->debug : binary->file;
		if (binary->plan && file->size <= READ_AHEAD_LIMIT &&
		    g_hash_table_add(namer->read_ahead, binary))
			push(namer, (struct task){.binary = binary});
	}
}

static gint by_text(gconstpointer a, gconstpointer b)
{
	return g_strcmp0(*(const char *const *)a, *(const char *const *)b);
}

void namer_submit(struct namer *namer, struct snapshot snapshot, enum record_reason reason,
		  int64_t from, int64_t to)
{
	const struct session *session = namer->session;
	const GPtrArray *all = binaries_all(session->binaries);
	struct task task = {
		.job = {snapshot, NULL, g_new(const char *, all->len),
			!session->options->no_demangle, from},
		.reason = reason,
		.notes = g_ptr_array_new_with_free_func(g_free),
		.start_time = namer->epoch + session->start + from,
		.duration = to - from,
	};
	for (guint i = 0; i < all->len; i++)
		task.job.missed[i] = ((const struct binary *)all->pdata[i])->missed;
	GHashTableIter iter;
	g_hash_table_iter_init(&iter, session->notes);
	for (gpointer note; g_hash_table_iter_next(&iter, &note, NULL);)
		g_ptr_array_add(task.notes, g_strdup(note));
	g_ptr_array_sort(task.notes, by_text);
	binaries_note_unmatched(session->binaries, task.notes);
	if (reason == RECORD_CHECKPOINT)
		g_ptr_array_add(task.notes,
				g_strdup("This is a checkpoint: the recording had not ended."));
	g_atomic_int_inc(&namer->profiles);
	push(namer, task);
}

bool namer_is_busy(const struct namer *namer)
{
	return g_atomic_int_get(&namer->profiles);
}
