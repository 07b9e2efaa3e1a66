#include "record/maps.h"

#include "record/tracee.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REACH UINT64_C(0x7f000000)
// Below this, a null pointer with a large offset should go on faulting.
#define LOWEST UINT64_C(0x100000)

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
	*maps = (struct maps){tid, NULL, ARRAY_NEW(struct mapping)};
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

// Takes the highest `size` free bytes between `floor` and `ceiling`, or gives 0.
static uint64_t reserve(struct maps *maps, uint64_t floor, uint64_t ceiling, uint64_t size)
{
	const struct mapping *all = ARRAY_AT(struct mapping, maps->mappings, 0);
	ceiling &= ~UINT64_C(4095);
	for (guint i = maps->mappings->len + 1; i--;) {
		uint64_t top = i < maps->mappings->len ? MIN(all[i].start, ceiling) : ceiling;
		uint64_t bottom = MAX(i ? all[i - 1].end : 0, floor);
		if (top > bottom && top - bottom >= size) {
			struct mapping reserved = {top - size, top, .path = ""};
			g_array_insert_val(maps->mappings, i, reserved);
			return reserved.start;
		}
	}
	return 0;
}

static uint64_t heap_start(pid_t tid)
{
	enum {
		START_BRK = 47
	};
	char text[2048];
	proc_read(tid, "stat", text, sizeof(text));
	const char *field = strrchr(text, ')');
	for (int number = 3; field && number <= START_BRK; number++)
		field = strchr(field + 1, ' ');
	return field ? strtoull(field, NULL, 10) : 0;
}

uint64_t maps_reserve_near(struct maps *maps, uint64_t start, uint64_t end, uint64_t size)
{
	size = (size + 4095) & ~UINT64_C(4095);
	// Just below is where the kernel would put the next mapping. Above, a stack may grow down.
	if (start > REACH)
		return reserve(maps, end - REACH, start, size);
	// A program at a fixed address has little room below it, and its heap grows above.
	uint64_t heap = heap_start(maps->tid);
	uint64_t address = reserve(maps, LOWEST, CLAMP(heap, start, start + REACH), size);
	return address ? address : reserve(maps, end, start + REACH, size);
}

static int open_if_same(pid_t tid, const char *name, uint64_t inode)
{
	g_autofree char *path = tid ? g_strdup_printf("/proc/%d/%s", tid, name) : g_strdup(name);
	struct stat status;
	bool same = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == inode;
	return same ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

int mapping_open(const struct mapping *mapping, pid_t tid)
{
	g_autofree char *inside = g_strconcat("root", mapping->path, NULL);
	g_autofree char *link =
		g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
	int fd = proc_open(tid, link, O_RDONLY); // For root alone.
	if (fd < 0)
		fd = proc_open(tid, inside, O_RDONLY | O_NONBLOCK);
	if (fd < 0) // It has changed its root.
		fd = open_if_same(0, mapping->path, mapping->inode);
	if (fd < 0) // The file has no name any more, but the process may have it open.
		fd = open_if_same(tid, "exe", mapping->inode);
	g_autofree char *folder = g_strdup_printf("/proc/%d/fd", tid);
	g_autoptr(GDir) descriptors = fd < 0 ? g_dir_open(folder, 0, NULL) : NULL;
	for (const char *name; fd < 0 && descriptors && (name = g_dir_read_name(descriptors));) {
		g_autofree char *entry = g_strconcat("fd/", name, NULL);
		fd = open_if_same(tid, entry, mapping->inode);
	}
	return fd;
}
