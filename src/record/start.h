// The two ways that a recording gets its first process.
#pragma once

#include "record/session.h"

// Forks the command, which waits until it is traced. `mask` is the signal mask to give it. Returns
// a descriptor from which the errno of a failed exec can be read, or -1.
int start_command(struct session *session, const sigset_t *mask, GError **error);

// Traces all threads of the running process, which are set up once they have stopped.
bool start_attached(struct session *session, GError **error);
