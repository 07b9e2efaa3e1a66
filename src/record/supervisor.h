// Answers the events of traced threads.
#pragma once

#include "record/session.h"

void supervisor_handle(struct session *session, struct event event);

// An empty space for the program that `tid` runs.
struct space *supervisor_new_space(struct session *session, pid_t tid);

// Sets up a space that is new, or that we have just attached to. All its threads are stopped, and
// stay so.
void supervisor_set_up(struct space *space);

// After the loader's hook.
void supervisor_follow_loader(struct tracee *thread);
