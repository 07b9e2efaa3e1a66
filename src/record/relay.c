#include "record/relay.h"

#include <string.h>
#include <unistd.h>

// A signal to the whole process group reaches the program by itself. One that has not within this
// time was meant for fnprof alone, and is passed on.
#define RELAY_DELAY (50 * MILLISECOND)

static sigset_t taken_signals(void)
{
	static const int signals[] = {SIGCHLD, SIGHUP,	SIGINT,	 SIGQUIT, SIGTERM, SIGUSR1,
				      SIGUSR2, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		sigaddset(&set, signals[i]);
	return set;
}

void relay_block(sigset_t *previous)
{
	sigset_t set = taken_signals();
	// These two come with a failed write, which is then reported as an error.
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &set, previous);
}

static void stop_self(struct session *session, int signal)
{
	if (session->hooks->progress)
		session->hooks->progress(NULL, session->hooks->data);
	session->relay.stop = session->relay.signal = 0;
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, signal);
	raise(signal);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

static const struct tracee *traced_root(const struct session *session)
{
	return g_hash_table_lookup(session->threads, GINT_TO_POINTER(session->root));
}

static bool is_stop(int signal)
{
	return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static void on_signal(struct session *session, const siginfo_t *info)
{
	int signal = info->si_signo;
	if (!session->options->command) {
		// An attached process would be frozen while we are, so a stop ends the recording
		// too.
		session->interrupted |= signal != SIGCONT;
		return;
	}
	const struct tracee *root = traced_root(session);
	if (is_stop(signal) && (!root || root->group_stopped)) {
		stop_self(session, signal);
		return;
	}
	if (is_stop(signal))
		session->relay.stop = signal;
	bool needless = signal == SIGCONT && !(root && root->group_stopped);
	bool had = session->relay.seen == signal &&
		   session->now - session->relay.seen_at < RELAY_DELAY;
	if (info->si_code > 0 || needless || had ||
	    session->root_ended) // The terminal's go to all.
		return;
	if (session->relay.signal && session->relay.signal != signal)
		kill(session->root, session->relay.signal);
	session->relay.signal = signal;
	session->relay.deadline = session->now + RELAY_DELAY;
}

void relay_wait(struct session *session, int64_t deadline)
{
	if (session->relay.signal && session->now >= session->relay.deadline) {
		if (!session->root_ended)
			kill(session->root, session->relay.signal);
		session->relay.signal = 0;
	} else if (session->relay.signal) {
		deadline = MIN(deadline, session->relay.deadline);
	}
	int64_t wait = CLAMP(deadline - session->now, 0, 60 * SECOND);
	sigset_t set = taken_signals();
	siginfo_t info;
	int signal = sigtimedwait(&set, &info, &(struct timespec){wait / SECOND, wait % SECOND});
	if (signal > 0 && signal != SIGCHLD) {
		session->now = monotonic_now();
		on_signal(session, &info);
	}
}

void relay_program_signalled(const struct tracee *thread, int signal)
{
	struct session *session = thread->session;
	if (thread->pid != session->root || signal == CLOCK_SIGNAL || signal == SIGCHLD)
		return;
	session->relay.seen = signal;
	session->relay.seen_at = session->now;
	if (session->relay.signal == signal)
		session->relay.signal = 0;
}

void relay_program_stopped(const struct tracee *thread, int signal)
{
	struct session *session = thread->session;
	if (thread->tid != session->root || !session->options->command)
		return;
	// A program that another stops alone is continued alone, and needs us running for that. One
	// that has the terminal must give it back to the shell.
	bool foreground = tcgetpgrp(STDIN_FILENO) == getpgrp() && signal == SIGTSTP;
	if (session->relay.stop || foreground)
		stop_self(session, session->relay.stop ? session->relay.stop : signal);
}
