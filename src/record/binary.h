// The executables and libraries of a recording. Each is read and planned once, however many
// processes load it.
#pragma once

#include "patch/image.h"
#include "record/recorder.h"
#include "symbols/source_map.h"

#include <sys/stat.h>

struct binary {
	const char *path;
	int fd; // -1 for the vDSO.
	struct stat status;
	struct elf_file *file;
	struct layout layout;
	uint32_t code_id, size; // Of all its code.
	bool runtime;		// The C library or the loader.
	bool loader;
	uint64_t debug_hook,
		debug_state; // The loader's function and structure for debuggers; or 0.
	uint64_t leak_check; // Where LeakSanitizer starts to trace its own process; or 0.

	// Made by binary_map, and constant from then on.
	struct elf_file *debug;
	struct code_map *map;
	GStringChunk *names;
	uint32_t main_id; // 0 if it has no `main`.

	struct plan *plan;   // NULL unless it was to be counted.
	struct image *image; // The latest. All have their stubs in the same places.
	// Why some of its calls may have been missed, which makes all its counts unknown; or NULL.
	const char *missed;

	struct source_map *sources; // Belongs to the thread that names things.
};

struct binaries;

struct binaries *binaries_new(const struct record_options *options);
void binaries_free(struct binaries *binaries);

// In order of their ids. It only grows, and each binary lives as long as the set.
GPtrArray *binaries_all(const struct binaries *binaries);

// Both give NULL for what is not x86 code. `binaries_open` takes over `fd`.
struct binary *binaries_open(struct binaries *binaries, int fd, const char *path);
struct binary *binaries_vdso(struct binaries *binaries);

// Whether the user wants its calls counted.
bool binaries_wanted(struct binaries *binaries, const struct binary *binary, bool executable);

// Whether a library that `executable` needs may be one to count.
bool binaries_may_follow(const struct binaries *binaries, const struct binary *executable);

const struct plan *binaries_plan(struct binaries *binaries, struct binary *binary);

// Adds a sentence to `notes` for each of the user's patterns that has matched nothing.
void binaries_note_unmatched(const struct binaries *binaries, GPtrArray *notes);

const struct code_map *binary_map(struct binary *binary);

// Whether its file has been overwritten in place, so that it must not be read any more.
bool binary_changed(const struct binary *binary);

// The binary with `code_id` in an array like that of binaries_all, or NULL.
struct binary *binary_with(const GPtrArray *all, uint32_t code_id);

// The range of the function that `code_id` is in, or NO_RANGE.
uint32_t binary_function(struct binary *binary, uint32_t code_id);

// Its symbol, or else `module+0xADDR`. The caller frees it.
char *binary_function_name(const struct binary *binary, const struct code_range *range,
			   bool demangled);

// Whether the function, as an outermost frame, is only there to start a program or a thread.
bool binary_is_start_up(const struct binary *binary, uint32_t function_id);
