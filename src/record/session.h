// The supervisor's state: a session, its address spaces and their threads.
#pragma once

#include "record/binary.h"
#include "record/pool.h"
#include "record/recording.h"

#include <signal.h>
#include <sys/user.h>

// The clocks' signal. The C libraries keep it for themselves, so programs cannot block it.
enum {
	CLOCK_SIGNAL = 32
};

// A binary in an address space.
struct loaded {
	struct binary *binary;
	uint64_t start;		    // Of its code.
	uint64_t inode;		    // As /proc gives it.
	uint64_t image, image_size; // 0 unless it is patched.
	int entry;		    // In the agent's table, or -1.
	bool executable;
	bool settled; // It has been patched, or will not be.
	bool sampled; // It was seen running.
	bool gone;    // It was unmapped, and its image has yet to be.
};

// Bytes that the supervisor replaced for a hook of its own.
struct hook {
	uint64_t address; // 0 if there is none.
	uint8_t original[5];
	uint8_t size;
};

struct space {
	struct session *session;
	GPtrArray *threads;
	char *command;
	int memory;	      // /proc/PID/mem.
	GArray *modules;      // Of struct loaded.
	int64_t scanned;      // When its mappings were last read.
	bool scanned_in_vain; // For an address that is in no file.
	uint64_t executable_inode, vdso_end;
	bool narrow; // It runs 32-bit code.

	uint64_t trampoline; // For injected system calls; 0 if there can be none.
	struct pool *pool;   // NULL likewise.
	// A copy of the agent's hooks near the loader, and then its table of modules.
	uint64_t home;
	uint64_t budget;
	int64_t unsampled; // CPU time of its ended threads that no sample stands for yet.
	bool knows_unsampled;
	GPtrArray *spare_arenas; // Mapped, and of threads that have ended.
	struct hook loader_hook, leak_hook;
	uint64_t unconfined_threads; // How many in a row had no seccomp filter or namespace,
	int64_t unconfined_at;	     // and when the last was looked at.

	bool counting;
	bool running;		 // Its first modules have been set up.
	bool traces_children;	 // Its program uses ptrace itself.
	bool loading;		 // Its first libraries are being loaded, and are watched for.
	bool ignores_clock;	 // We made it ignore CLOCK_SIGNAL.
	bool may_return_to_stub; // A signal handler may, so the stubs must stay.
	const char *uncounted;	 // Why it is not counted although the user wanted it; or NULL.

	// While set, threads are brought to a stop. This runs once all are.
	void (*when_parked)(struct space *space);
	unsigned nudges;
};

// A system call that a signal of no consequence cut short, and that is being made again.
struct restart {
	enum {
		RESTART_NONE,
		RESTART_ENTERING,
		RESTART_INSIDE
	} state;
	struct user_regs_struct regs; // As the program made it, with what is done so far in rax.
	int64_t deadline;	      // When it must time out, or 0.
	bool continued;		      // Only the rest of the transfer is being made.
};

// A handler has interrupted the stubs at `copy`, and was shown `address`.
struct fault {
	uint64_t address, copy, sp;
	unsigned calls_above; // System calls made since, from frames that are older.
};

struct tracee {
	struct session *session;
	struct space *space; // NULL until the launched program's exec.
	pid_t tid, pid;
	struct arena_view *view; // Or NULL.
	char name[16];
	uint32_t record; // In the recording, or PROFILE_NONE.

	enum {
		THREAD_NEW,
		THREAD_RUNNING,
		THREAD_PARKED
	} state;
	bool borrows_memory; // A child of vfork.
	bool group_stopped;  // It is parked, but would be stopped anyway.
	bool stop_again;     // A group stop came while we made it run.
	bool held_sigstop;
	int delivered;	    // The signal that its last stop was for, or 0.
	bool loader_called; // Its hook came while we made it run.

	int fine_clock;	   // A perf event, or -1.
	struct ring *ring; // Where that puts its samples, if it does not stop the thread.
	bool wants_stops;  // A ring has proved not to suit it.
	unsigned timer_hits, kernel_hits;  // Since it has had a ring.
	int64_t timer_period, fine_period; // The first is 0 if it has no timer.
	bool sampled;
	int64_t accounted;    // How much of its own CPU time its samples stand for.
	int64_t runnable;     // Wall time on a CPU or waiting for one, less that which was sampled.
	int64_t unfiled;      // Time asleep whose stack could not be read.
	int64_t born, named;  // When we first saw it, and last read its name.
	int64_t asleep_since; // When it was first seen in a wait that has a time-out,
	uint64_t asleep_after; // and how often it had slept by then.

	struct restart restart;
	struct fault fault;
};

struct event {
	pid_t tid;
	int status;
};

struct session {
	const struct record_options *options;
	const struct record_hooks *hooks;
	struct binaries *binaries;
	struct recording *recording;
	struct unwinder *unwinder;
	GArray *frames; // Scratch space for samples.
	struct namer *namer;

	GHashTable *threads; // By id.
	GPtrArray *spaces;
	GHashTable *notes;  // A set of interned sentences.
	GArray *events;	    // Of struct event: those that came while waiting for another thread.
	GHashTable *strays; // The first stop of each thread whose parent has yet to report it.

	pid_t pid, root; // Our own, and the program's.
	int root_status;
	bool root_ended, root_ran;
	bool interrupted, ending; // We were asked to end the recording, and are doing so.
	int seccomp_filters;	  // Our own.
	unsigned cpus;
	int64_t start, now; // Monotonic nanoseconds. `now` is that of the current event.
	int64_t restart_deadline;
	uint64_t samples;
	int64_t supervising; // As in struct record_result.

	struct {
		int64_t tick; // The kernel's.
		int64_t period, fine_period;
		int64_t fine_left; // CPU time for which the fine clock is still wanted.
		GThread *warming;
		int fine_ready; // Atomic: 1 once perf events work, -1 if they do not.
		int warm_event;
	} clock;

	struct {
		int signal; // To pass on to the program, unless it gets one itself by `deadline`.
		int64_t deadline;
		int seen; // The last that it got, and when.
		int64_t seen_at;
		int stop; // The signal with which to stop once the program has.
	} relay;
};

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

static inline int64_t monotonic_now(void)
{
	return g_get_monotonic_time() * 1000;
}
