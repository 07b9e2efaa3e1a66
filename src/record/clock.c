#include "record/clock.h"

#include "patch/agent_code.h"
#include "record/ring.h"
#include "record/thread.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// The high half of a timer's value. The low half is the supervisor's process id.
#define TIMER_COOKIE UINT64_C(0x666e7072) // "fnpr"

// By default the first CPU time is sampled finely, so that a short run has enough samples.
#define DEFAULT_PERIOD (4 * MILLISECOND)
#define DEFAULT_FINE_PERIOD MILLISECOND
#define DEFAULT_FINE_TIME (400 * MILLISECOND)

// A timer that is to fire on every tick gets this period. Its overruns then measure the CPU time
// since its last signal.
#define MEASURING_PERIOD (MILLISECOND / 10)

// Beside a ring, the timer is this many times slower. Above the highest rate, a ring would overflow
// between two readings.
#define RING_TIMER_FACTOR 10
#define RING_LEAST_PERIOD (MILLISECOND / 2)

enum {
	RESUME_FLAG = 1 << 16,
	// One supervisor serves all threads, so beyond this many busy CPUs the rate per thread
	// falls.
	FULL_RATE_CPUS = 16,
	// Unanswered signals queue up. The fine clock stops after this many.
	FINE_CLOCK_CREDIT = 8,
	// Samples before perf events are tried. A program that ends sooner would only wait for it.
	WARM_AFTER = 3,
};

static int open_event(pid_t tid, int64_t period, bool ring)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = period,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
	if (ring)
		ring_describe(&attributes);
	return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

// A machine's first perf event takes the kernel some 15 ms, for which no thread should wait.
static gpointer warm_up(gpointer data)
{
	struct session *session = data;
	session->clock.warm_event = open_event(0, SECOND, false);
	g_atomic_int_set(&session->clock.fine_ready, session->clock.warm_event >= 0 ? 1 : -1);
	return NULL;
}

void clock_init(struct session *session)
{
	struct timespec tick;
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	unsigned rate = session->options->rate;
	session->clock.tick = tick.tv_nsec;
	session->clock.period = rate ? SECOND / rate : DEFAULT_PERIOD;
	session->clock.fine_period = rate ? session->clock.period : DEFAULT_FINE_PERIOD;
	session->clock.fine_left = rate ? 0 : DEFAULT_FINE_TIME;
	session->clock.warm_event = -1;
	if (rate && session->clock.period < session->clock.tick) {
		session->clock.fine_left = INT64_MAX;
		warm_up(session);
	}
	if (session->clock.fine_ready < 0) {
		g_autofree char *note = g_strdup_printf(
			"Sampled at the kernel's %d Hz, as more needs perf events: set "
			"kernel.perf_event_paranoid to 2 or less.",
			(int)(SECOND / session->clock.tick));
		g_hash_table_add(session->notes, (gpointer)g_intern_string(note));
	}
}

void clock_finish(struct session *session)
{
	if (session->clock.warming)
		g_thread_join(session->clock.warming);
	if (session->clock.warm_event >= 0)
		close(session->clock.warm_event);
}

static bool open_fine_clock(struct tracee *thread, int64_t period)
{
	int fd = thread->fine_clock = open_event(thread->tid, period, false);
	struct f_owner_ex owner = {F_OWNER_TID, thread->tid};
	thread->fine_period = period;
	if (fd >= 0 &&
	    (fcntl(fd, F_SETOWN_EX, &owner) != 0 || fcntl(fd, F_SETSIG, CLOCK_SIGNAL) != 0 ||
	     fcntl(fd, F_SETFL, O_ASYNC) != 0 ||
	     ioctl(fd, PERF_EVENT_IOC_REFRESH, FINE_CLOCK_CREDIT) != 0))
		clock_close(thread);
	return thread->fine_clock >= 0;
}

void clock_close(struct tracee *thread)
{
	ring_free(g_steal_pointer(&thread->ring));
	if (thread->fine_clock >= 0)
		close(thread->fine_clock);
	thread->fine_clock = -1;
}

static int64_t slowdown(const struct session *session)
{
	unsigned busy = MIN(g_hash_table_size(session->threads), session->cpus);
	return (busy + FULL_RATE_CPUS - 1) / FULL_RATE_CPUS;
}

// `phase` is the part of a period that is to pass before the first signal.
static void describe_period(struct tracee *thread, int64_t factor, double phase)
{
	const struct session *session = thread->session;
	int64_t period = session->clock.period * slowdown(session) * factor, first = 1;
	if (period > session->clock.tick)
		first += (int64_t)(phase * (double)period);
	else
		period = MEASURING_PERIOD;
	int64_t setting[] = {period / SECOND, period % SECOND, first / SECOND, first % SECOND};
	memcpy(thread->view->arena->timer.period, setting, sizeof(setting));
	thread->timer_period = period;
}

static void describe_timer(struct tracee *thread, pid_t own_tid)
{
	const struct session *session = thread->session;
	struct arena *arena = thread->view->arena;
	struct sigevent event = {.sigev_value.sival_ptr =
					 (void *)(TIMER_COOKIE << 32 | session->pid),
				 .sigev_signo = CLOCK_SIGNAL,
				 .sigev_notify = SIGEV_THREAD_ID,
				 ._sigev_un._tid = own_tid};
	memcpy(arena->timer.event, &event, sizeof(event));
	// With a random first period, a short thread has its fair chance of a sample.
	describe_period(thread, 1, g_random_double());
}

void clock_delete_timer(struct injection *injection, struct arena_view *view)
{
	if (view->timer_owner == injection->thread->pid && view->arena->timer.id >= 0)
		INJECT(injection, SYS_timer_delete, view->arena->timer.id);
	view->arena->timer.id = -1;
}

// Reading a thread's status is a fifth of the cost of starting it. A process that makes threads at
// a great rate is taken not to have confined itself in the moment since the last.
static bool is_surely_unconfined(const struct tracee *thread)
{
	const struct space *space = thread->space;
	return thread->tid != thread->pid && space->unconfined_threads > 64 &&
	       thread->session->now - space->unconfined_at < MILLISECOND;
}

static bool check_confinement(struct injection *injection)
{
	const struct tracee *thread = injection->thread;
	bool possible = injection_possible(injection);
	bool plain = possible && !injection->suspended_seccomp &&
		     injection->status.own_tid == thread->tid;
	thread->space->unconfined_threads = plain ? thread->space->unconfined_threads + 1 : 0;
	thread->space->unconfined_at = thread->session->now;
	return possible;
}

uint64_t clock_start(struct injection *injection, bool fresh)
{
	struct tracee *thread = injection->thread;
	struct arena_view *view = thread->view;
	if (view && ((fresh && is_surely_unconfined(thread)) || check_confinement(injection))) {
		uint64_t timer = (uint64_t)view->arena->base + ARENA_TIMER;
		describe_timer(thread,
			       injection->status.state ? injection->status.own_tid : thread->tid);
		if (view->timer_owner != thread->pid)
			view->arena->timer.id = -1;
		view->timer_owner = thread->pid;
		if (fresh && !injection->suspended_seccomp)
			return timer;
		clock_delete_timer(injection, view);
		if (INJECT(injection, SYS_timer_create, CLOCK_THREAD_CPUTIME_ID,
			   timer + TIMER_EVENT, timer + TIMER_ID) == 0 &&
		    INJECT(injection, SYS_timer_settime, view->arena->timer.id, 0,
			   timer + TIMER_PERIOD) == 0)
			return 0;
	}
	// With no timer, all that is left is the time in user mode. But should we die, the last
	// signal would kill a process that has not been told to ignore it.
	thread->timer_period = 0;
	if (tracee_was_killed(thread))
		return 0;
	bool sampled = thread->session->options->command &&
		       open_fine_clock(thread, thread->session->clock.period);
	space_note(thread->space, "%s",
		   sampled ? "has threads whose time in the kernel was not sampled"
			   : "has threads whose CPU time could not be sampled");
	return 0;
}

void clock_start_by_itself(const struct space *space, uint64_t timer, struct user_regs_struct *regs)
{
	regs->rcx = regs->rip;
	regs->r11 = timer;
	regs->rip = space->home + agent_exports()->start_timer;
}

void clock_set_ignored(struct injection *injection, bool ignored)
{
	// The C library may have installed its handler, before or since. That ignores our signals.
	const struct proc_status *status = &injection->status;
	if (!injection_possible(injection) || status->caught & SIGNAL_BIT(CLOCK_SIGNAL) ||
	    ignored == !!(status->ignored & SIGNAL_BIT(CLOCK_SIGNAL)))
		return;
	uint64_t action[4] = {(uint64_t)(ignored ? SIG_IGN : SIG_DFL)};
	if (INJECT(injection, SYS_rt_sigaction, CLOCK_SIGNAL,
		   injection_argument(injection, action, sizeof(action)), 0, sizeof(uint64_t)) == 0)
		injection->thread->space->ignores_clock = ignored;
}

bool clock_sent(const siginfo_t *info)
{
	if (info->si_code == SI_TIMER)
		return (uint64_t)info->si_value.sival_ptr >> 32 == TIMER_COOKIE;
	return info->si_code == POLL_IN || info->si_code == POLL_HUP;
}

static bool slow_timer_by(struct tracee *thread, int64_t factor)
{
	const struct arena *arena = thread->view->arena;
	int64_t before = thread->timer_period;
	describe_period(thread, factor, g_random_double());
	struct injection injection = injection_for(thread);
	bool set = INJECT(&injection, SYS_timer_settime, arena->timer.id, 0,
			  (uint64_t)arena->base + ARENA_TIMER + TIMER_PERIOD) == 0;
	injection_finish(&injection);
	if (!set)
		thread->timer_period = before;
	return set;
}

static int64_t wanted_period(const struct session *session)
{
	return (session->clock.fine_left > 0 ? session->clock.fine_period : session->clock.period) *
	       slowdown(session);
}

static void open_ring(struct tracee *thread)
{
	thread->fine_period = wanted_period(thread->session);
	thread->fine_clock = open_event(thread->tid, thread->fine_period, true);
	thread->ring = thread->fine_clock < 0 ? NULL : ring_new(thread->fine_clock);
	if (!thread->ring || ioctl(thread->fine_clock, PERF_EVENT_IOC_ENABLE, 0) != 0 ||
	    !slow_timer_by(thread, RING_TIMER_FACTOR)) {
		clock_close(thread);
		thread->wants_stops = true;
	}
}

static void tend_ring(struct tracee *thread, bool from_kernel)
{
	thread->timer_hits++;
	thread->kernel_hits += from_kernel;
	thread->wants_stops |=
		thread->kernel_hits > 1 && thread->kernel_hits > thread->timer_hits / 4;
	int64_t period = wanted_period(thread->session);
	if (thread->wants_stops && slow_timer_by(thread, 1))
		clock_close(thread);
	else if (period != thread->fine_period &&
		 ioctl(thread->fine_clock, PERF_EVENT_IOC_PERIOD, &period) == 0)
		thread->fine_period = period;
}

// The timer's signals are where the fine clock starts and stops, so that no time is in both.
static void switch_fine_clock(struct tracee *thread)
{
	struct session *session = thread->session;
	bool ring = !thread->space->counting && !thread->wants_stops &&
		    wanted_period(session) >= RING_LEAST_PERIOD;
	if (!ring && session->clock.fine_left <= 0) {
		clock_close(thread);
		return;
	}
	int ready = g_atomic_int_get(&session->clock.fine_ready);
	if (!ready && !session->clock.warming && session->samples >= WARM_AFTER)
		session->clock.warming = g_thread_new("perf", warm_up, session);
	if (ready > 0 && thread->fine_clock < 0 && ring)
		open_ring(thread);
	else if (ready > 0 && thread->fine_clock < 0)
		open_fine_clock(thread, wanted_period(session));
}

bool clock_is_from_kernel(const struct user_regs_struct *regs)
{
	// The processor sets the resume flag for a fault, such as one for a page.
	return (int64_t)regs->orig_rax >= 0 || regs->eflags & RESUME_FLAG;
}

void clock_settle(struct tracee *thread)
{
	// A leader's figure includes the programs that it ran before its last exec.
	char text[128];
	if (thread->tid == thread->pid || !thread->timer_period || thread->ring ||
	    !thread->session->options->command ||
	    !proc_read(thread->tid, "schedstat", text, sizeof(text)))
		return;
	int64_t cpu = strtoll(text, NULL, 10);
	thread->space->knows_unsampled |= cpu > 0;
	thread->space->unsampled += cpu > 0 ? cpu - thread->accounted : 0;
}

// A thread's first sample also stands for the time after others' last, and for the threads that no
// tick ever met. Where that is not measured, a whole tick is right on average.
static int64_t first_weight(struct tracee *thread, int64_t elapsed)
{
	struct space *space = thread->space;
	if (!space->knows_unsampled || thread->tid == thread->pid)
		return MAX(elapsed, thread->session->clock.tick);
	int64_t share = MAX(space->unsampled, 0);
	space->unsampled -= share;
	thread->accounted -= share;
	return elapsed + share;
}

int64_t clock_weight(struct tracee *thread, const siginfo_t *info,
		     const struct user_regs_struct *regs)
{
	struct session *session = thread->session;
	bool from_kernel = clock_is_from_kernel(regs);
	if (info->si_code != SI_TIMER) {
		if (thread->fine_clock < 0)
			return 0;
		ioctl(thread->fine_clock, PERF_EVENT_IOC_REFRESH, 1);
		return from_kernel && thread->timer_period ? 0 : thread->fine_period;
	}
	if (info->si_value.sival_int != session->pid)
		return 0; // A recording that was killed left this timer behind.
	int64_t weight = (1 + (int64_t)info->si_overrun) * thread->timer_period;
	if (!thread->sampled)
		weight = first_weight(thread, weight);
	thread->sampled = true;
	session->clock.fine_left -= weight;
	bool covered = thread->fine_clock >= 0 && !from_kernel;
	if (thread->ring)
		tend_ring(thread, from_kernel);
	else
		switch_fine_clock(thread);
	return covered ? 0 : weight;
}
