// The records of gmon.out files, as addresses. src/gprof gives them names.
#pragma once

#include "format/format.h"

#define GMON_MAGIC "gmon"
#define GMON_BSD44_MAGIC 0x00051879
#define GMON_SPARE_BYTES 12
#define GMON_UNIT_BYTES 15
#define GMON_DEFAULT_RATE 100

enum gmon_layout {
	GMON_ANY,
	GMON_TAGGED,
	GMON_BSD44,
	GMON_BSD,
};

enum gmon_tag {
	GMON_TAG_HISTOGRAM,
	GMON_TAG_ARC,
	GMON_TAG_BLOCKS,
	GMON_TAGS,
};

// How a file is laid out. It says nothing of this itself, so a reader tries what it could be.
struct gmon_shape {
	enum gmon_layout layout;
	uint8_t word; // The size of an address: 4 or 8.
	bool big_endian;
	bool narrow_counts; // 64-bit MinGW leaves junk in the upper half of an arc's count.
};

struct gmon_histogram {
	uint64_t low, high;
	uint32_t bin_count, rate; // Samples per unit.
	uint64_t *bins;
};

struct gmon_arc {
	uint64_t from; // A return address, which a runtime may have rounded down.
	uint64_t to;   // Inside the callee.
	uint64_t count;
};

struct gmon_block {
	uint64_t address, count;
};

// The sum of any number of files.
struct gmon {
	GArray *histograms, *arcs, *blocks;
	char unit[GMON_UNIT_BYTES + 1], unit_letter;

	// Of the file that was parsed last.
	struct gmon_shape shape;
	uint32_t version;
	size_t records[GMON_TAGS];

	struct intern arc_index, block_index; // Private.
};

struct gmon *gmon_new(void);
void gmon_free(struct gmon *gmon); // Accepts NULL.

typedef struct gmon Gmon;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gmon, gmon_free)

// Each adds to the record of the same place, if there is one. Sums stop at UINT64_MAX.
void gmon_add_arc(struct gmon *gmon, struct gmon_arc arc);
void gmon_add_block(struct gmon *gmon, struct gmon_block block);
// The bins of the histogram of this range, size and rate. They are zero if it is new.
uint64_t *gmon_bins(struct gmon *gmon, struct gmon_histogram histogram);

// Adds all of `other`. Refuses samples of another unit.
bool gmon_add(struct gmon *gmon, const struct gmon *other, GError **error);

// Refuses counts so large that a sum of them could overflow.
bool gmon_check_counts(const struct gmon *gmon, GError **error);

// Whether a C library's profil() filled it, with about four bytes to a bin.
bool gmon_from_runtime(const struct gmon_histogram *histogram);
// The lowest address that counts in a bin. `bin` may be one past the last.
uint64_t gmon_bin_start(const struct gmon_histogram *histogram, uint32_t bin);

bool gmon_sniff(const struct input *input);

// The word size of `expected` is tried first. Its layout is the only one tried, unless it is
// GMON_ANY. NULL means that `error` is set.
struct gmon *gmon_parse(const struct input *input, struct gmon_shape expected, GError **error);

// Repeats a record whose count is too large for one.
bool gmon_emit(const struct gmon *gmon, struct gmon_shape shape, FILE *out, GError **error);

// What the format can hold of a profile: the time and calls of one module, which is that of
// `options->exe` or else the program's.
struct gmon *gmon_from_profile(const struct profile *profile, const struct write_options *options,
			       GError **error);
