// From the bytes of a gmon.out file, in any of its layouts, to records.
#include "format/gmon/gmon.h"
#include "util/cursor.h"

#include <inttypes.h>
#include <string.h>

#define SHARED_OBJECT_VERSION 0x1ffff
#define OPENOCD_MOST_BINS 131072

static bool cut_short(const struct cursor *in, const char *what, GError **error)
{
	return fail(error, ERROR_DAMAGED, "byte %zu: the file ends inside %s", in->pos, what);
}

static bool read_bins(struct cursor *in, struct gmon *gmon, struct gmon_histogram histogram,
		      GError **error)
{
	if (in->failed || histogram.bin_count > cursor_left(in) / 2)
		return cut_short(in, "a histogram", error);
	if (!histogram.bin_count)
		return true;
	if (histogram.low >= histogram.high || !histogram.rate)
		return fail(error, ERROR_DAMAGED, "byte %zu: a histogram with %s", in->pos,
			    histogram.rate ? "an empty range" : "a rate of 0");
	uint64_t *bins = gmon_bins(gmon, histogram);
	for (uint32_t i = 0; i < histogram.bin_count; i++)
		bins[i] += cursor_uint(in, 2);
	return true;
}

static struct gmon_histogram read_range(struct cursor *in, const struct gmon *gmon)
{
	struct gmon_histogram histogram = {.low = cursor_uint(in, gmon->shape.word)};
	histogram.high = cursor_uint(in, gmon->shape.word);
	histogram.bin_count = cursor_uint(in, 4);
	return histogram;
}

static bool read_histogram(struct cursor *in, struct gmon *gmon, GError **error)
{
	struct gmon_histogram histogram = read_range(in, gmon);
	histogram.rate = cursor_uint(in, 4);
	const char *unit = (const char *)cursor_bytes(in, GMON_UNIT_BYTES + 1);
	if (!unit)
		return cut_short(in, "a histogram", error);
	if (gmon->histograms->len && strncmp(gmon->unit, unit, GMON_UNIT_BYTES) != 0)
		return fail(error, ERROR_DAMAGED, "byte %zu: histograms of different units",
			    in->pos);
	memcpy(gmon->unit, unit, GMON_UNIT_BYTES);
	gmon->unit_letter = unit[GMON_UNIT_BYTES];
	return read_bins(in, gmon, histogram, error);
}

static bool read_arc(struct cursor *in, struct gmon *gmon, GError **error)
{
	bool tagged = gmon->shape.layout == GMON_TAGGED;
	struct gmon_arc arc = {.from = cursor_uint(in, gmon->shape.word)};
	arc.to = cursor_uint(in, gmon->shape.word);
	arc.count = cursor_uint(in, tagged ? 4 : gmon->shape.word);
	if (in->failed)
		return cut_short(in, "an arc", error);
	if (gmon->shape.narrow_counts)
		arc.count = (uint32_t)arc.count;
	gmon_add_arc(gmon, arc);
	return true;
}

static bool read_blocks(struct cursor *in, struct gmon *gmon, GError **error)
{
	uint32_t count = cursor_uint(in, 4);
	if (gmon->version == 0)
		cursor_string(in);
	for (; count && !in->failed; count--) {
		uint64_t first = cursor_uint(in, gmon->shape.word);
		uint64_t second = cursor_uint(in, gmon->shape.word);
		if (gmon->version > 0) {
			gmon_add_block(gmon,
				       (struct gmon_block){.address = first, .count = second});
			continue;
		}
		gmon_add_block(gmon, (struct gmon_block){.address = second, .count = first});
		cursor_string(in); // Its function, file and line, which the program tells too.
		cursor_string(in);
		cursor_bytes(in, 4);
	}
	return !in->failed || cut_short(in, "the counts of basic blocks", error);
}

// OpenOCD writes little-endian bins even for a big-endian target. It takes few samples, so the
// order that gives the smaller sum is the right one.
static void repair_openocd(struct gmon *gmon)
{
	if (!gmon->shape.big_endian || gmon->shape.word != 4 ||
	    gmon->records[GMON_TAG_HISTOGRAM] != 1 || gmon->histograms->len != 1 || gmon->arcs->len)
		return;
	struct gmon_histogram *histogram = ARRAY_AT(struct gmon_histogram, gmon->histograms, 0);
	if (histogram->bin_count != MIN((histogram->high - histogram->low) / 2, OPENOCD_MOST_BINS))
		return;
	int64_t gain = 0;
	for (uint32_t i = 0; i < histogram->bin_count; i++)
		gain += __builtin_bswap16(histogram->bins[i]) - (int64_t)histogram->bins[i];
	for (uint32_t i = 0; gain < 0 && i < histogram->bin_count; i++)
		histogram->bins[i] = __builtin_bswap16(histogram->bins[i]);
}

static bool read_tagged(struct cursor *in, struct gmon *gmon, GError **error)
{
	static bool (*const readers[GMON_TAGS])(struct cursor *, struct gmon *, GError **) = {
		read_histogram, read_arc, read_blocks};
	cursor_bytes(in, strlen(GMON_MAGIC));
	gmon->version = cursor_uint(in, 4);
	if (!cursor_bytes(in, GMON_SPARE_BYTES))
		return cut_short(in, "its header", error);
	if (gmon->version == SHARED_OBJECT_VERSION)
		return fail(error, ERROR_USAGE,
			    "this profile is from LD_PROFILE: read it with sprof");
	if (gmon->version > 1)
		return fail(error, ERROR_DAMAGED, "gmon version %" PRIu32 " is not known",
			    gmon->version);
	while (cursor_left(in)) {
		uint8_t tag = cursor_uint(in, 1);
		if (tag >= GMON_TAGS)
			return fail(error, ERROR_DAMAGED, "byte %zu: no record has the tag %u",
				    in->pos - 1, tag);
		gmon->records[tag]++;
		if (!readers[tag](in, gmon, error))
			return false;
	}
	repair_openocd(gmon);
	return true;
}

static bool read_bsd(struct cursor *in, struct gmon *gmon, GError **error)
{
	struct gmon_histogram histogram = read_range(in, gmon);
	uint64_t end = histogram.bin_count, range = histogram.high - histogram.low;
	histogram.rate = GMON_DEFAULT_RATE;
	if (gmon->shape.layout == GMON_BSD44) {
		cursor_bytes(in, 4);
		histogram.rate = cursor_uint(in, 4);
		cursor_bytes(in, GMON_SPARE_BYTES);
	} else if (gmon->shape.word == 8 && end > in->pos + 4 && range % (end - in->pos) &&
		   range % (end - in->pos - 4) == 0) {
		cursor_bytes(in, 4); // The header was written as a C struct, with its padding.
	}
	if (in->failed || end < in->pos || end % 2)
		return fail(error, ERROR_DAMAGED, "the header is damaged");
	histogram.bin_count = (end - in->pos) / 2;
	gmon->records[GMON_TAG_HISTOGRAM] = 1;
	if (!read_bins(in, gmon, histogram, error))
		return false;
	for (; cursor_left(in); gmon->records[GMON_TAG_ARC]++)
		if (!read_arc(in, gmon, error))
			return false;
	return true;
}

// Whether the header is one that a file of this shape could have.
static bool header_fits(const struct input *input, struct gmon_shape shape)
{
	struct cursor in = {input->data, input->size, .big_endian = shape.big_endian};
	bool tagged = input->size >= strlen(GMON_MAGIC) &&
		      !memcmp(input->data, GMON_MAGIC, strlen(GMON_MAGIC));
	if (tagged || shape.layout == GMON_TAGGED) {
		cursor_bytes(&in, strlen(GMON_MAGIC));
		return tagged && shape.layout == GMON_TAGGED &&
		       cursor_uint(&in, 4) <= SHARED_OBJECT_VERSION && !in.failed;
	}
	uint64_t low = cursor_uint(&in, shape.word), high = cursor_uint(&in, shape.word);
	uint64_t end = cursor_uint(&in, 4), header = in.pos;
	bool modern = cursor_uint(&in, 4) == GMON_BSD44_MAGIC;
	if (modern || shape.layout == GMON_BSD44)
		return modern && shape.layout == GMON_BSD44;
	// The old layout has no signature, but a bin covers from 2 to 64 bytes, and arcs fill the
	// rest.
	uint64_t bins = (end - header) / 2;
	return low < high && end > header && end <= input->size && (high - low) / 64 <= bins &&
	       bins <= (high - low) / 2 + 4 && (input->size - end) % (3 * (size_t)shape.word) == 0;
}

// Steps `shape` to the next that fits, with `*tried` counting from 0. False if there is no more.
static bool next_shape(const struct input *input, struct gmon_shape expected, unsigned *tried,
		       struct gmon_shape *shape)
{
	while (*tried < 4 * GMON_BSD) {
		unsigned choice = (*tried)++;
		*shape = expected;
		shape->layout = GMON_TAGGED + choice / 4;
		shape->word = (expected.word == 4) != (choice & 1) ? 4 : 8;
		shape->big_endian ^= choice >> 1 & 1;
		bool wanted = expected.layout == GMON_ANY ||
			      (expected.layout == GMON_TAGGED) == (shape->layout == GMON_TAGGED);
		if (wanted && header_fits(input, *shape))
			return true;
	}
	return false;
}

bool gmon_sniff(const struct input *input)
{
	return next_shape(input, (struct gmon_shape){0}, &(unsigned){0}, &(struct gmon_shape){0});
}

struct gmon *gmon_parse(const struct input *input, struct gmon_shape expected, GError **error)
{
	g_autoptr(GError) first_error = NULL;
	struct gmon_shape shape;
	for (unsigned tried = 0; next_shape(input, expected, &tried, &shape);) {
		g_autoptr(Gmon) gmon = gmon_new();
		gmon->shape = shape;
		struct cursor in = {input->data, input->size, .big_endian = shape.big_endian};
		GError **problem = first_error ? NULL : &first_error;
		if (shape.layout == GMON_TAGGED ? read_tagged(&in, gmon, problem)
						: read_bsd(&in, gmon, problem))
			return g_steal_pointer(&gmon);
	}
	if (first_error)
		g_propagate_error(error, g_steal_pointer(&first_error));
	else
		fail(error, ERROR_DAMAGED, "not a gmon.out file%s",
		     expected.layout == GMON_ANY ? "" : " of the layout that was asked for");
	return NULL;
}
