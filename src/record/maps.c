#include "record/maps.h"

#include "record/tracee.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REACH UINT64_C(0x7f000000)
// Below this, a null pointer with a large offset should go on faulting.
#define LOWEST UINT64_C(0x10000000)

// START-END PERMISSIONS OFFSET MAJOR:MINOR INODE   PATH
static bool parse(char *line, struct mapping *mapping)
{
	mapping->start = strtoull(line, &line, 16);
	if (*line != '-')
		return false;
	mapping->end = strtoull(line + 1, &line, 16);
	if (strnlen(line, 6) < 6)
		return false;
	mapping->code = line[3] == 'x' && line[4] == 'p';
	mapping->offset = strtoull(line + 5, &line, 16);
	mapping->inode = strtoull(strchrnul(line + !!*line, ' '), &line, 10);
	mapping->path = line + strspn(line, " ");
	return true;
}

bool maps_read(struct maps *maps, pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid);
	*maps = (struct maps){NULL, ARRAY_NEW(struct mapping)};
	g_file_get_contents(path, &maps->text, NULL, NULL);
	for (char *rest = maps->text, *line; (line = strsep(&rest, "\n"));) {
		struct mapping mapping;
		if (parse(line, &mapping))
			g_array_append_val(maps->mappings, mapping);
	}
	return maps->mappings->len;
}

void maps_clear(struct maps *maps)
{
	g_free(maps->text);
	g_array_unref(maps->mappings);
}

uint64_t maps_reserve_near(struct maps *maps, uint64_t start, uint64_t end, uint64_t size)
{
	// Just below is best, where the kernel would put the next mapping. Above a program lies its
	// heap, so that is left as much room as can be; above a library, the stack grows down.
	bool low = start < LOWEST + size;
	uint64_t ceiling = (low ? start + REACH : start) & ~UINT64_C(4095);
	uint64_t floor = low ? end : MAX(LOWEST, end > REACH ? end - REACH : 0);
	size = (size + 4095) & ~UINT64_C(4095);
	for (guint i = maps->mappings->len + 1; i--;) {
		const struct mapping *above = i < maps->mappings->len
						      ? ARRAY_AT(struct mapping, maps->mappings, i)
						      : NULL;
		uint64_t top = above ? MIN(above->start, ceiling) : ceiling;
		uint64_t bottom = i ? ARRAY_AT(struct mapping, maps->mappings, i - 1)->end : 0;
		if (top >= MAX(bottom, floor) + size) {
			struct mapping reserved = {top - size, top, .path = ""};
			g_array_insert_val(maps->mappings, i, reserved);
			return reserved.start;
		}
	}
	return 0;
}

int mapping_open(const struct mapping *mapping, pid_t tid)
{
	g_autofree char *link =
		g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
	g_autofree char *inside = g_strconcat("root", mapping->path, NULL);
	int fd = proc_open(tid, link, O_RDONLY); // For root alone.
	if (fd < 0)
		fd = proc_open(tid, inside, O_RDONLY | O_NONBLOCK);
	if (fd >= 0)
		return fd;
	// A program that was deleted, or that has changed its root.
	const char *others[] = {"exe", NULL};
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
		fd = others[i] ? proc_open(tid, others[i], O_RDONLY)
			       : open(mapping->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		struct stat status;
		if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == mapping->inode)
			return fd;
		if (fd >= 0)
			close(fd);
	}
	return -1;
}
