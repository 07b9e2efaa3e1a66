#include "format/source.h"

#include "util/cursor.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
	BLOCK_SIZE = 1 << 17
};

struct source {
	gzFile file;
	int fd;		      // That of `file`.
	uint64_t stored_size; // 0 unless it is a regular file.
};

const char *source_name(const char *path)
{
	return g_str_equal(path, "-") ? "standard input" : path;
}

struct source *source_open(const char *path, GError **error)
{
	int fd = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		fail_errno(error, "cannot read");
		return NULL;
	}
	struct stat status;
	struct source *source = g_new0(struct source, 1);
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		source->stored_size = status.st_size;
	source->fd = fd;
	source->file = gzdopen(fd, "r");
	gzbuffer(source->file, BLOCK_SIZE / 2);
	return source;
}

void source_free(struct source *source)
{
	if (source)
		gzclose(source->file);
	g_free(source);
}

bool source_read(struct source *source, void *buffer, size_t *size, GError **error)
{
	*size = gzfread(buffer, 1, *size, source->file);
	int code;
	gzerror(source->file, &code);
	if (code == Z_ERRNO)
		return fail_errno(error, "cannot read");
	if (code != Z_OK)
		return fail(error, ERROR_DAMAGED, "the gzip data is %s byte %jd",
			    code == Z_BUF_ERROR ? "cut short at" : "damaged before",
			    (intmax_t)MAX(gzoffset(source->file), 0));
	return true;
}

// A gzip file ends with the size of its last member's content, modulo 4 GiB, so its whole content
// is at least that large. 0 for any other input, and for a size that the file cannot hold.
static uint64_t stated_size(const struct source *source)
{
	enum {
		BEST_RATIO = 1032 // Deflate spends at least 2 bits on 258 bytes.
	};
	uint8_t magic[2], tail[4];
	uint64_t stored = source->stored_size;
	if (stored <= sizeof(tail) || lseek(source->fd, 0, SEEK_CUR) != 0 ||
	    pread(source->fd, magic, 2, 0) != 2 || memcmp(magic, "\x1f\x8b", 2) != 0 ||
	    pread(source->fd, tail, sizeof(tail), (off_t)(stored - sizeof(tail))) != sizeof(tail))
		return 0;
	uint64_t size = cursor_uint(&(struct cursor){tail, sizeof(tail)}, sizeof(tail));
	return size / BEST_RATIO <= stored ? size : 0;
}

// libdeflate is three times as fast as zlib, but needs the whole input and the size of the output.
// NULL for a file of several members, and for damage.
static uint8_t *inflate_file(const struct source *source, size_t size)
{
	size_t stored = source->stored_size, used = 0;
	if (!size || stored > SOURCE_LIMIT)
		return NULL;
	g_autofree uint8_t *packed = g_try_malloc(stored);
	if (!packed || pread(source->fd, packed, stored, 0) != (ssize_t)stored)
		return NULL;
	g_autofree uint8_t *data = g_try_malloc(size);
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool whole = data && inflater &&
		     libdeflate_gzip_decompress_ex(inflater, packed, stored, data, size, &used,
						   NULL) == LIBDEFLATE_SUCCESS &&
		     used == stored;
	libdeflate_free_decompressor(inflater);
	return whole ? g_steal_pointer(&data) : NULL;
}

uint8_t *source_read_all(struct source *source, size_t *size, GError **error)
{
	*size = stated_size(source);
	if (*size > SOURCE_LIMIT) {
		// The end of a file that is cut short is any number at all.
		fail(error, ERROR_LIMIT,
		     "the gzip data unpacks to more than the limit of " SOURCE_LIMIT_TEXT
		     ", or is cut short");
		return NULL;
	}
	g_autofree uint8_t *data = inflate_file(source, *size);
	if (data)
		return g_steal_pointer(&data);
	*size = 0;
	// One byte more than the input shows where it ends.
	for (size_t room = MAX(source->stored_size + 1, BLOCK_SIZE);
	     MAX(*size, source->stored_size) <= SOURCE_LIMIT;
	     room = MIN(2 * room, SOURCE_LIMIT + 1)) {
		uint8_t *larger = g_try_realloc(data, room);
		if (!larger) {
			fail(error, ERROR_LIMIT, "no memory for %zu bytes", room);
			return NULL;
		}
		data = larger;
		size_t got = room - *size;
		if (!source_read(source, data + *size, &got, error))
			return NULL;
		*size += got;
		if (*size < room)
			return g_steal_pointer(&data);
	}
	fail(error, ERROR_LIMIT, "larger than the limit of " SOURCE_LIMIT_TEXT);
	return NULL;
}
