// A process's mappings, from /proc.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
	uint64_t start, end, offset, inode;
	bool code; // Executable and private.
	const char *path;
};

struct maps {
	pid_t tid;
	char *text;
	GArray *mappings; // Sorted.
};

// False, and empty, if the thread has gone. Clear it either way.
bool maps_read(struct maps *maps, pid_t tid);
void maps_clear(struct maps *maps);

// Finds `size` free bytes, all within reach of a 32-bit jump from all of [start, end), and adds
// them to `maps`. 0 if there are none.
uint64_t maps_reserve_near(struct maps *maps, uint64_t start, uint64_t end, uint64_t size);

// Opens the file behind `mapping` even if it is deleted or in another mount namespace, where we
// have the right to. -1 otherwise.
int mapping_open(const struct mapping *mapping, pid_t tid);
