// Lets go of processes that run on, and leaves them as they were.
#pragma once

#include "record/session.h"

// Brings all of the space's threads to a stop, and then runs `then`.
void space_park(struct space *space, void (*then)(struct space *space));

// Runs what the space is waiting for, if all its threads have stopped. That may free it.
void space_check_parked(struct space *space);

// Lets the parked threads for which `in_the_way` holds run for a moment, and parks them again for
// `then`. False if there are none, or if that has been tried too often. Unlike stepping, this
// leaves nothing behind should we die.
bool space_nudge(struct space *space, bool (*in_the_way)(struct tracee *thread),
		 void (*then)(struct space *space));

// Lets a parked space run again.
void space_resume(struct space *space);

// For space_park: takes out the stubs and the clocks, detaches, and frees the space.
void release_space(struct space *space);

// Lets go of a new process at its first stop, so that its parent can trace it.
void release_child(struct tracee *thread);

// LeakSanitizer is about to trace its own process, which it cannot while we do.
void release_for_leak_check(struct tracee *thread);
