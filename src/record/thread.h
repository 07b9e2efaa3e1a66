// A thread's life under the supervisor.
#pragma once

#include "record/space.h"

struct tracee *thread_new(struct session *session, struct space *space, pid_t tid, pid_t pid);

// Gives a stopped thread its arena and its clock. `fresh` means that it has yet to return from the
// call that made it, or from its exec.
void thread_equip(struct injection *injection, bool fresh);

// Takes its calls into the recording, and frees it; and its space, if that has no other thread.
void thread_finish(struct tracee *thread);

// Its index in the recording.
uint32_t thread_record(struct tracee *thread);

// Reads its name again, which programs may change at any time.
void thread_read_name(struct tracee *thread);
