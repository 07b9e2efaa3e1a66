// What patching takes when the process is already running. All its threads are parked.
#pragma once

#include "record/space.h"

// Whether the thread is in the stubs of an earlier recording, or will return there.
bool attach_is_in_old_stubs(struct tracee *thread);

// Clears away what a recording that was killed has left, and refuses to count in a process that has
// its own use for GS. It does nothing for a program that has just started.
void attach_inspect(struct space *space, const struct maps *maps);

// Whether the module's code in memory is its file's. A debugger, for one, may have changed it.
bool attach_is_pristine(const struct space *space, const struct loaded *module);

// Moves threads that are in one of the module's windows to its copy, and likewise the places that
// their signal handlers will return to.
void attach_move_threads(const struct space *space, const struct loaded *module);
