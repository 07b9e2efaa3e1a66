// An address space, and which binaries it has loaded.
#pragma once

#include "record/inject.h"
#include "record/maps.h"

// An empty one, for the process that `tid` is in.
struct space *space_new(struct session *session, pid_t tid);

// That of a child of fork.
struct space *space_fork(const struct space *parent, pid_t child);

// Once it has no threads.
void space_free(struct space *space);

// Adds what `maps` has and the space has not, and marks what it no longer has as gone.
void space_scan(struct space *space, const struct maps *maps, pid_t tid);

// The module whose code, or whose image, covers `address`. NULL if there is none.
struct loaded *space_module_at(const struct space *space, uint64_t address);
struct loaded *space_image_at(const struct space *space, uint64_t address);

// The start of the copy of the agent that covers `address`, or 0.
uint64_t space_agent_at(const struct space *space, uint64_t address);

// The address of the program's instruction that is running at `pc`: itself, or the original of a
// copy. 0 if the code there is the profiler's own.
uint64_t space_original_pc(const struct space *space, uint64_t pc);

// Where to run the program's instruction at `pc`: there, or in its copy if a patch lies over it.
uint64_t space_resume_pc(const struct space *space, uint64_t pc);

// The start of the window whose link goes through the patched byte at `pc`.
uint64_t space_window_start(const struct space *space, uint64_t pc);

// Where the int3 at `address` leads, or 0 if we put none there.
uint64_t space_trap_target(const struct space *space, uint64_t address);

// The arenas of its threads, where one that has none gives NULL, and then the spare ones.
guint space_arena_count(const struct space *space);
struct arena_view *space_arena(const struct space *space, guint i);

// Adds a note for the profile about the space's program, such as "was not sampled".
void space_note(const struct space *space, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Makes the counts of all that it has loaded unknown.
void space_missed_calls(struct space *space, const char *reason);
