// The supervisor's loop: events as they come, and between them whatever is due.
#include "record/recorder.h"

#include "record/clock.h"
#include "record/harvest.h"
#include "record/namer.h"
#include "record/relay.h"
#include "record/release.h"
#include "record/restart.h"
#include "record/sampler.h"
#include "record/start.h"
#include "record/supervisor.h"
#include "record/thread.h"
#include "record/unwinder.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#define WALL_PERIOD (10 * MILLISECOND)
#define PROGRESS_PERIOD (200 * MILLISECOND)
#define CHECKPOINT_PERIOD (3 * SECOND)
#define NEVER INT64_MAX

// Work that is done again and again is spaced at least this many times as far as it takes.
enum {
	TICK_SPACING = 10,
	CHECKPOINT_SPACING = 50,
};

// Times are from the session's start.
struct schedule {
	int64_t last_tick, next_tick;
	int64_t next_progress, next_checkpoint, next_cut;
	int64_t last_cut; // Where the profile under way begins.
	bool delayed;	  // What comes before the next cut is thrown away.
	bool delivered;
};

// Runs `action` on each thread that has a space. It must not end any.
static void each_thread(const struct session *session, void (*action)(struct tracee *, void *),
			void *data)
{
	for (guint i = 0; i < session->spaces->len; i++) {
		const struct space *space = session->spaces->pdata[i];
		for (guint k = 0; k < space->threads->len; k++)
			action(space->threads->pdata[k], data);
	}
}

static void harvest_live(struct tracee *thread, void *costs)
{
	harvest_calls(thread, costs, false);
}

static void take_profile(struct session *session, struct schedule *schedule,
			 enum record_reason reason)
{
	GArray *live = ARRAY_NEW(struct cost);
	each_thread(session, harvest_live, live);
	struct snapshot snapshot =
		recording_snapshot(session->recording, live, reason == RECORD_INTERVAL);
	int64_t time = session->now - session->start;
	if (schedule->delayed && reason == RECORD_INTERVAL)
		snapshot_clear(&snapshot);
	else
		namer_submit(session->namer, snapshot, reason, schedule->last_cut, time);
	if (reason == RECORD_INTERVAL)
		schedule->last_cut = time;
	int64_t end = monotonic_now();
	schedule->next_checkpoint =
		end - session->start +
		MAX(CHECKPOINT_PERIOD, CHECKPOINT_SPACING * (end - session->now));
}

static void cut(struct session *session, struct schedule *schedule)
{
	int64_t every = session->options->every;
	take_profile(session, schedule, RECORD_INTERVAL);
	schedule->delayed = false;
	schedule->next_cut =
		every ? MAX(schedule->next_cut + every, schedule->last_cut + every / 2) : NEVER;
}

static void tick_thread(struct tracee *thread, void *elapsed)
{
	const struct session *session = thread->session;
	sample_ring(thread);
	// Our own stops are not the program's waiting.
	if (thread->state == THREAD_RUNNING)
		sample_wall(thread, *(const int64_t *)elapsed);
	// Threads mostly name themselves as they start.
	if (session->now - thread->named >= MIN(thread->named - thread->born, SECOND))
		thread_read_name(thread);
}

static void tick(struct session *session, struct schedule *schedule)
{
	int64_t time = session->now - session->start, elapsed = time - schedule->last_tick;
	each_thread(session, tick_thread, &elapsed);
	g_autoptr(GArray) places = ARRAY_NEW(uint32_t);
	unwinder_take_new_places(session->unwinder, places);
	namer_prepare(session->namer, places);
	// Uneven steps cannot fall into time with a program's own.
	int64_t period = MAX(WALL_PERIOD, TICK_SPACING * (monotonic_now() - session->now));
	schedule->last_tick = time;
	schedule->next_tick =
		time + (int64_t)(g_random_double_range(0.5, 1.5) * (double)MIN(period, SECOND));
}

static void check_deadline(struct tracee *thread, void *data G_GNUC_UNUSED)
{
	restart_check_deadline(thread);
}

static void begin_ending(struct session *session)
{
	session->ending = true;
	for (guint i = 0; i < session->spaces->len; i++) {
		struct space *space = session->spaces->pdata[i];
		if (session->root_ended)
			space_note(space, "outlived the process that started it, and was recorded "
					  "only until that ended");
		space_park(space, release_space);
	}
}

// Does what is due, and returns when something next will be.
static int64_t run_schedule(struct session *session, struct schedule *schedule)
{
	const struct record_options *options = session->options;
	int64_t time = session->now - session->start;
	int64_t end = options->duration ? options->delay + options->duration : NEVER;
	if (!session->ending &&
	    (session->root_ended || session->interrupted || (session->root_ran && time >= end)))
		begin_ending(session);
	// A leader's end brings no event, so a space that is parking is looked at now and then.
	if (!session->root_ran || schedule->delivered)
		return session->now + WALL_PERIOD;
	if (time >= schedule->next_tick)
		tick(session, schedule);
	if (time >= schedule->next_cut && !session->ending)
		cut(session, schedule);
	if (time >= schedule->next_checkpoint && options->checkpoints && !schedule->delayed &&
	    !namer_is_busy(session->namer))
		take_profile(session, schedule, RECORD_CHECKPOINT);
	if (time >= schedule->next_progress && session->hooks->progress) {
		schedule->next_progress = time + PROGRESS_PERIOD;
		session->hooks->progress(
			&(struct record_progress){time, session->samples,
						  g_hash_table_size(session->threads)},
			session->hooks->data);
	}
	int64_t next = session->start + MIN(schedule->next_tick,
					    session->ending ? NEVER : MIN(end, schedule->next_cut));
	if (session->now >= session->restart_deadline) {
		session->restart_deadline = NEVER;
		each_thread(session, check_deadline, NULL);
	}
	return MIN(next, session->restart_deadline);
}

static void finish(struct session *session, struct schedule *schedule)
{
	if (session->hooks->progress)
		session->hooks->progress(NULL, session->hooks->data);
	if (schedule->delayed) {
		take_profile(session, schedule, RECORD_INTERVAL);
		g_hash_table_add(session->notes, "The program ended before the delay was over.");
	}
	if (session->root_ran)
		take_profile(session, schedule, RECORD_END);
	schedule->delivered = true;
}

static void supervise(struct session *session)
{
	const struct record_options *options = session->options;
	struct schedule schedule = {
		.next_tick = WALL_PERIOD,
		.next_progress = PROGRESS_PERIOD,
		.next_checkpoint = CHECKPOINT_PERIOD,
		.next_cut = options->delay   ? options->delay
			    : options->every ? options->every
					     : NEVER,
		.delayed = options->delay,
	};
	// A command's status is ours, so we wait for it even when its recording is over.
	for (unsigned events = 0;
	     !schedule.delivered || (options->command && !session->root_ended);) {
		struct event event;
		bool busy = tracee_next_event(session, &event);
		session->now = monotonic_now();
		if (busy) {
			int64_t began = session->now;
			supervisor_handle(session, event);
			session->supervising += monotonic_now() - began;
		}
		int64_t next = run_schedule(session, &schedule);
		for (guint i = session->spaces->len; i--;)
			space_check_parked(session->spaces->pdata[i]);
		if (!schedule.delivered && !g_hash_table_size(session->threads))
			finish(session, &schedule);
		else if (!busy && !session->events->len)
			relay_wait(session, next);
		else if (++events % 1024 ==
			 0) // A flood of events must not keep our own signals waiting.
			relay_wait(session, 0);
	}
}

static void raise_limit(int resource)
{
	struct rlimit limit;
	getrlimit(resource, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(resource, &limit);
}

static bool run(struct session *session, const sigset_t *mask, GError **error)
{
	char **command = session->options->command;
	int failure = command ? start_command(session, mask, error) : -1;
	if (command && failure < 0)
		return false;
	// Only now, so that the program has the user's.
	raise_limit(RLIMIT_NOFILE);
	raise_limit(RLIMIT_FSIZE);
	bool started = command || start_attached(session, error);
	session->interrupted = !started;
	clock_init(session);
	session->namer = namer_new(session);
	supervise(session);
	namer_free(session->namer);
	session->supervising += monotonic_now() - session->now;
	clock_finish(session);
	if (started && !session->root_ran) {
		int cause = 0;
		bool known = command && read(failure, &cause, sizeof(cause)) == sizeof(cause);
		started = fail(error, ERROR_SYSTEM, "cannot %s %s: %s", command ? "run" : "record",
			       command ? command[0] : "the process",
			       known ? g_strerror(cause) : "it ended first");
	}
	if (command)
		close(failure);
	return started;
}

bool record(const struct record_options *options, const struct record_hooks *hooks,
	    struct record_result *result, GError **error)
{
	sigset_t mask;
	relay_block(&mask);
	struct proc_status own;
	proc_status(getpid(), &own);
	struct session session = {
		.options = options,
		.hooks = hooks,
		.binaries = binaries_new(options),
		.recording = recording_new(),
		.unwinder = unwinder_new(),
		.frames = ARRAY_NEW(struct stack_frame),
		.threads = g_hash_table_new(NULL, NULL),
		.spaces = g_ptr_array_new(),
		.notes = g_hash_table_new(NULL, NULL),
		.events = ARRAY_NEW(struct event),
		.strays = g_hash_table_new(NULL, NULL),
		.pid = getpid(),
		.seccomp_filters = own.seccomp_filters,
		.cpus = g_get_num_processors(),
		.start = monotonic_now(),
	};
	session.now = session.start;
	bool recorded = run(&session, &mask, error);
	*result = (struct record_result){session.root_status, session.supervising,
					 session.root_ended};
	g_hash_table_unref(session.strays);
	g_array_unref(session.events);
	g_hash_table_unref(session.notes);
	g_ptr_array_unref(session.spaces);
	g_hash_table_unref(session.threads);
	g_array_unref(session.frames);
	unwinder_free(session.unwinder);
	recording_free(session.recording);
	binaries_free(session.binaries);
	return recorded;
}
