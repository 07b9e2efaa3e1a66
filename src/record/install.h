// Puts the profiler into an address space, keeps it in step with the loader, and takes it out.
#pragma once

#include "record/space.h"

// Finds the binaries of a space that has just been made, and plans them. No thread need be stopped.
void install_survey(struct space *space, const struct maps *maps, pid_t tid);

// Gives the space its shared memory and its agent. Every thread must be stopped.
void install_agent(struct injection *injection, struct maps *maps);

// Patches the modules that are new, and forgets those that have gone. No thread may be running in
// a new one, and each must have its arena.
void install_modules(struct injection *injection, struct maps *maps);

// The address of the agent's struct agent_modules.
uint64_t install_module_table(const struct space *space);

// After the loader may have loaded or unloaded something. False if that cannot live with the stubs,
// which must then be taken out before the thread goes on.
bool install_follow_loader(struct tracee *thread);

// Puts the program's own code back. Every thread must be stopped, and outside the stubs.
void install_restore_code(struct space *space);

// Unmaps all that we mapped, but the arenas.
void install_unmap(struct injection *injection);
