#include "record/start.h"

#include "record/attach.h"
#include "record/install.h"
#include "record/release.h"
#include "record/supervisor.h"
#include "record/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

// After a failed PTRACE_SEIZE: says why, and what to do about it.
static bool fail_to_trace(const struct session *session, pid_t pid, GError **error)
{
	int cause = errno;
	g_autofree char *what =
		session->options->command
			? g_strdup_printf("cannot trace %s", session->options->command[0])
			: g_strdup_printf("cannot attach to process %d", pid);
	struct proc_status status, own;
	if (!proc_status(pid, &status))
		return fail(error, ERROR_SYSTEM, "%s: there is no such process", what);
	if (status.tracer)
		return fail(error, ERROR_SYSTEM,
			    "%s: ptrace allows one tracer, and process %d is tracing it already; "
			    "run fnprof without that debugger or tracer",
			    what, status.tracer);
	if (status.state == 'Z')
		return fail(error, ERROR_SYSTEM, "%s: it has ended", what);
	g_autofree char *folder = g_strdup_printf("/proc/%d/mem", pid), *scope = NULL;
	struct stat owner;
	if (geteuid() && stat(folder, &owner) == 0 && owner.st_uid != geteuid())
		return fail(
			error, ERROR_SYSTEM,
			"%s: ptrace is refused, as it belongs to another user or is not dumpable; "
			"run fnprof as that user, or with sudo",
			what);
	g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL);
	int allowed = session->options->command ? 1 : 0;
	if (scope && *scope - '0' > allowed)
		return fail(
			error, ERROR_SYSTEM,
			"%s: ptrace is refused, as kernel.yama.ptrace_scope is %c; run fnprof with "
			"sudo, or run `sudo sysctl kernel.yama.ptrace_scope=%d`",
			what, *scope, allowed);
	proc_status(getpid(), &own);
	return fail(error, ERROR_SYSTEM,
		    "%s: ptrace is refused (%s), probably by %s; in a container, allow it with "
		    "`--cap-add=SYS_PTRACE --security-opt seccomp=unconfined`",
		    what, g_strerror(cause),
		    own.seccomp_mode ? "a seccomp filter" : "a security policy");
}

static bool announce(const struct session *session, GError **error)
{
	const struct record_hooks *hooks = session->hooks;
	return !hooks->started || hooks->started(session->root, hooks->data, error);
}

static _Noreturn void run_command(char **command, const sigset_t *mask, int go, int failure)
{
	char byte;
	if (read(go, &byte, 1) == 1) {
		sigprocmask(SIG_SETMASK, mask, NULL);
		execvp(command[0], command);
		int cause = errno;
		if (write(failure, &cause, sizeof(cause)) > 0)
			_exit(cause == ENOENT || cause == ENOTDIR ? 127 : 126);
	}
	_exit(126);
}

int start_command(struct session *session, const sigset_t *mask, GError **error)
{
	int go[2], failure[2];
	if (pipe2(go, O_CLOEXEC) != 0 || pipe2(failure, O_CLOEXEC | O_NONBLOCK) != 0 ||
	    (session->root = fork()) < 0) {
		fail_errno(error, "cannot start %s", session->options->command[0]);
		return -1;
	}
	if (!session->root) {
		close(go[1]);
		run_command(session->options->command, mask, go[0], failure[1]);
	}
	// The program has inherited what we had. With SIGCHLD ignored, we would never get its
	// status.
	signal(SIGCHLD, SIG_DFL);
	close(failure[1]);
	bool ready =
		(ptrace(PTRACE_SEIZE, session->root, 0, session_ptrace_options(session)) == 0 ||
		 fail_to_trace(session, session->root, error)) &&
		announce(session, error) &&
		(write(go[1], "", 1) == 1 || fail_errno(error, "cannot start the program"));
	close(go[0]);
	close(go[1]);
	if (ready) {
		thread_new(session, NULL, session->root, session->root)->state = THREAD_RUNNING;
		return failure[0];
	}
	waitpid(session->root, NULL, __WALL);
	close(failure[0]);
	return -1;
}

static void set_up_and_resume(struct space *space)
{
	if (space_nudge(space, attach_is_in_old_stubs, set_up_and_resume))
		return;
	supervisor_set_up(space);
	space->session->start = space->session->now = monotonic_now();
	space->session->root_ran = true;
	space_resume(space);
}

// Returns how many threads were new, or -1. Those that a traced thread makes come by themselves.
static int seize_threads(struct space *space, GError **error)
{
	struct session *session = space->session;
	g_autofree char *path = g_strdup_printf("/proc/%d/task", session->root);
	g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
	int seized = 0;
	for (const char *name; tasks && (name = g_dir_read_name(tasks));) {
		pid_t tid = (pid_t)strtol(name, NULL, 10);
		if (g_hash_table_contains(session->threads, GINT_TO_POINTER(tid)))
			continue;
		if (ptrace(PTRACE_SEIZE, tid, 0, session_ptrace_options(session)) == 0) {
			struct tracee *thread = thread_new(session, space, tid, session->root);
			thread->state = THREAD_RUNNING;
			thread_read_name(thread);
			seized++;
			continue;
		}
		int cause = errno;
		struct proc_status status;
		if (proc_status(tid, &status) && status.tracer != gettid() &&
		    !strchr("ZX", status.state)) {
			errno = cause;
			fail_to_trace(session, tid, error);
			return -1;
		}
	}
	return seized;
}

bool start_attached(struct session *session, GError **error)
{
	struct proc_status status;
	if (!proc_status(session->options->pid, &status) || status.pid == getpid())
		return fail(error, ERROR_SYSTEM,
			    "cannot attach to process %d: there is no such process",
			    session->options->pid);
	session->root = status.pid;
	signal(SIGCHLD, SIG_DFL);
	if (!announce(session, error))
		return false;
	// Planning comes first, so that the process is stopped only for the patching.
	struct space *space = supervisor_new_space(session, session->root);
	struct maps maps;
	maps_read(&maps, session->root);
	install_survey(space, &maps, session->root);
	maps_clear(&maps);
	int seized;
	while ((seized = seize_threads(space, error)) > 0)
		;
	if (!space->threads->len) {
		space_free(space);
		return seized < 0 ? false : fail_to_trace(session, session->root, error);
	}
	if (space->memory < 0) // Its leader has ended.
		space->memory =
			proc_open(((struct tracee *)space->threads->pdata[0])->tid, "mem", O_RDWR);
	space_park(space, set_up_and_resume);
	return seized == 0;
}
