// The signals that fnprof itself gets. Towards a shell or a job runner it acts as its program
// would.
#pragma once

#include "record/session.h"

// Blocks the signals that relay_wait takes. Call it before making any thread.
void relay_block(sigset_t *previous);

// Waits until a child has news, a signal has come, or `deadline`.
void relay_wait(struct session *session, int64_t deadline);

void relay_program_signalled(const struct tracee *thread, int signal);
void relay_program_stopped(const struct tracee *thread, int signal);
