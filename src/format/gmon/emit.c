// From records to the bytes of a gmon.out file.
#include "format/gmon/gmon.h"

// Repeats of one record. A count that needs more, 2^52 calls or 2^36 samples, is no real one.
#define MOST_REPEATS (1 << 20)

struct emitter {
	FILE *out;
	struct gmon_shape shape;
};

static void put(const struct emitter *to, uint64_t value, size_t width)
{
	for (size_t i = 0; i < width; i++)
		putc_unlocked((int)(value >> 8 * (to->shape.big_endian ? width - 1 - i : i) & 0xff),
			      to->out);
}

static uint64_t largest(size_t width)
{
	return width == 2 ? UINT16_MAX : width == 4 ? UINT32_MAX : UINT64_MAX;
}

// Puts as much of `count` as fits, after `repeat` earlier records took theirs.
static void put_part(const struct emitter *to, uint64_t count, size_t width, uint64_t repeat)
{
	uint64_t most = largest(width);
	put(to, count / most > repeat ? most : count / most == repeat ? count % most : 0, width);
}

static uint64_t records_for(uint64_t count, size_t width)
{
	return count ? (count - 1) / largest(width) + 1 : 1;
}

static uint64_t histogram_records(const struct gmon_histogram *histogram)
{
	uint64_t most = 0;
	for (uint32_t i = 0; i < histogram->bin_count; i++)
		most = MAX(most, histogram->bins[i]);
	return records_for(most, 2);
}

static void put_spare(const struct emitter *to)
{
	fwrite((char[GMON_SPARE_BYTES]){0}, 1, GMON_SPARE_BYTES, to->out);
}

static void put_histogram(const struct emitter *to, const struct gmon *gmon,
			  const struct gmon_histogram *histogram, uint64_t repeat)
{
	size_t word = to->shape.word;
	if (to->shape.layout == GMON_TAGGED)
		put(to, GMON_TAG_HISTOGRAM, 1);
	put(to, histogram->low, word);
	put(to, histogram->high, word);
	uint64_t old_size = 2 * word + 4 + 2 * (uint64_t)histogram->bin_count;
	if (to->shape.layout == GMON_TAGGED) {
		put(to, histogram->bin_count, 4);
		put(to, histogram->rate, 4);
		fwrite(gmon->unit, 1, GMON_UNIT_BYTES, to->out);
		put(to, (uint8_t)gmon->unit_letter, 1);
	} else if (to->shape.layout == GMON_BSD44) {
		put(to, old_size + 8 + GMON_SPARE_BYTES, 4);
		put(to, GMON_BSD44_MAGIC, 4);
		put(to, histogram->rate, 4);
		put_spare(to);
	} else {
		put(to, old_size, 4);
	}
	for (uint32_t i = 0; i < histogram->bin_count; i++)
		put_part(to, histogram->bins[i], 2, repeat);
}

static void put_counts(const struct emitter *to, const struct gmon *gmon)
{
	bool tagged = to->shape.layout == GMON_TAGGED;
	size_t word = to->shape.word, width = tagged ? 4 : word;
	ARRAY_EACH(struct gmon_arc, arc, gmon->arcs) {
		for (uint64_t i = 0; i < records_for(arc->count, width); i++) {
			put(to, GMON_TAG_ARC, tagged);
			put(to, arc->from, word);
			put(to, arc->to, word);
			put_part(to, arc->count, width, i);
		}
	}
	ARRAY_EACH(struct gmon_block, block, gmon->blocks) {
		uint64_t records = records_for(block->count, word);
		put(to, GMON_TAG_BLOCKS, 1);
		put(to, records, 4);
		for (uint64_t i = 0; i < records; i++) {
			put(to, block->address, word);
			put_part(to, block->count, word, i);
		}
	}
}

static bool check_fits(const struct gmon *gmon, enum gmon_layout layout, GError **error)
{
	const struct gmon_histogram *first = (void *)gmon->histograms->data;
	uint64_t repeats = 0;
	ARRAY_EACH(struct gmon_histogram, histogram, gmon->histograms) {
		if (histogram->rate != first->rate)
			return fail(
				error, ERROR_USAGE,
				"one gmon file cannot hold samples at both %u and %u Hz: sum them "
				"with `fnprof merge`",
				first->rate, histogram->rate);
		repeats = MAX(repeats, histogram_records(histogram));
	}
	if (layout != GMON_TAGGED && (gmon->histograms->len != 1 || repeats > 1 ||
				      gmon->blocks->len || !g_str_equal(gmon->unit, "seconds") ||
				      (layout == GMON_BSD && first->rate != GMON_DEFAULT_RATE)))
		return fail(error, ERROR_USAGE,
			    "this BSD layout cannot hold the profile: use -O magic");
	ARRAY_EACH(struct gmon_arc, arc, gmon->arcs)
		repeats = MAX(repeats, records_for(arc->count, 4));
	ARRAY_EACH(struct gmon_block, block, gmon->blocks)
		repeats = MAX(repeats, records_for(block->count, 4));
	return repeats <= MOST_REPEATS ||
	       fail(error, ERROR_LIMIT, "a count is too large for gmon.out");
}

bool gmon_emit(const struct gmon *gmon, struct gmon_shape shape, FILE *out, GError **error)
{
	if (!check_fits(gmon, shape.layout, error))
		return false;
	struct emitter to = {out, shape};
	if (shape.layout == GMON_TAGGED) {
		fputs(GMON_MAGIC, out);
		put(&to, 1, 4);
		put_spare(&to);
	}
	ARRAY_EACH(struct gmon_histogram, histogram, gmon->histograms)
		for (uint64_t i = 0, records = histogram_records(histogram); i < records; i++)
			put_histogram(&to, gmon, histogram, i);
	put_counts(&to, gmon);
	return true;
}
