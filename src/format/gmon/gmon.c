#include "format/gmon/gmon.h"

#include <string.h>

// Far more than any program makes, and small enough that no sum overflows.
#define MOST_COUNTS (UINT64_C(1) << 60)

struct gmon *gmon_new(void)
{
	struct gmon *gmon = g_new(struct gmon, 1);
	*gmon = (struct gmon){
		.histograms = ARRAY_NEW(struct gmon_histogram),
		.arcs = ARRAY_NEW(struct gmon_arc),
		.blocks = ARRAY_NEW(struct gmon_block),
		.unit = "seconds",
		.unit_letter = 's',
		.arc_index = {offsetof(struct gmon_arc, count)},
		.block_index = {offsetof(struct gmon_block, count)},
	};
	return gmon;
}

void gmon_free(struct gmon *gmon)
{
	if (!gmon)
		return;
	ARRAY_EACH(struct gmon_histogram, histogram, gmon->histograms)
		g_free(histogram->bins);
	g_array_unref(gmon->histograms);
	g_array_unref(gmon->arcs);
	g_array_unref(gmon->blocks);
	intern_reset(&gmon->arc_index);
	intern_reset(&gmon->block_index);
	g_free(gmon);
}

static void add_count(uint64_t *sum, uint64_t count)
{
	if (__builtin_add_overflow(*sum, count, sum))
		*sum = UINT64_MAX;
}

void gmon_add_arc(struct gmon *gmon, struct gmon_arc arc)
{
	uint32_t i = intern_add(&gmon->arc_index, gmon->arcs, &(struct gmon_arc){arc.from, arc.to});
	add_count(&ARRAY_AT(struct gmon_arc, gmon->arcs, i)->count, arc.count);
}

void gmon_add_block(struct gmon *gmon, struct gmon_block block)
{
	uint32_t i =
		intern_add(&gmon->block_index, gmon->blocks, &(struct gmon_block){block.address});
	add_count(&ARRAY_AT(struct gmon_block, gmon->blocks, i)->count, block.count);
}

uint64_t *gmon_bins(struct gmon *gmon, struct gmon_histogram histogram)
{
	// Repeats come close together. One that is missed still counts, as a histogram of its own.
	const uint32_t nearby = 64;
	for (uint32_t i = gmon->histograms->len; i-- && gmon->histograms->len - i <= nearby;) {
		struct gmon_histogram *known = ARRAY_AT(struct gmon_histogram, gmon->histograms, i);
		if (!memcmp(known, &histogram, offsetof(struct gmon_histogram, bins)))
			return known->bins;
	}
	histogram.bins = g_new0(uint64_t, histogram.bin_count);
	g_array_append_val(gmon->histograms, histogram);
	return histogram.bins;
}

bool gmon_add(struct gmon *gmon, const struct gmon *other, GError **error)
{
	if (other->histograms->len) {
		if (gmon->histograms->len && !g_str_equal(gmon->unit, other->unit))
			return fail(error, ERROR_USAGE,
				    "its samples are of %s, but earlier ones are of %s",
				    other->unit, gmon->unit);
		memcpy(gmon->unit, other->unit, sizeof(gmon->unit));
		gmon->unit_letter = other->unit_letter;
	}
	ARRAY_EACH(struct gmon_histogram, histogram, other->histograms) {
		uint64_t *bins = gmon_bins(gmon, *histogram);
		for (uint32_t i = 0; i < histogram->bin_count; i++)
			bins[i] += histogram->bins[i];
	}
	ARRAY_EACH(struct gmon_arc, arc, other->arcs)
		gmon_add_arc(gmon, *arc);
	ARRAY_EACH(struct gmon_block, block, other->blocks)
		gmon_add_block(gmon, *block);
	return true;
}

bool gmon_check_counts(const struct gmon *gmon, GError **error)
{
	double sum = 0;
	ARRAY_EACH(struct gmon_arc, arc, gmon->arcs)
		sum += (double)arc->count;
	ARRAY_EACH(struct gmon_block, block, gmon->blocks)
		sum += (double)block->count;
	return sum < (double)MOST_COUNTS ||
	       fail(error, ERROR_LIMIT, "the counts add up to more than the limit of 2^60");
}

bool gmon_from_runtime(const struct gmon_histogram *histogram)
{
	// The buffer is half as large as the code, rounded up to a whole word.
	uint64_t range = histogram->high - histogram->low,
		 bytes = 2 * (uint64_t)histogram->bin_count;
	return bytes < range && bytes - range / 2 < sizeof(uint64_t);
}

uint64_t gmon_bin_start(const struct gmon_histogram *histogram, uint32_t bin)
{
	uint64_t range = histogram->high - histogram->low, count = histogram->bin_count;
	if (!gmon_from_runtime(histogram))
		return histogram->low + range / count * bin +
		       (range % count * bin + count - 1) / count;
	// profil() scales half of the offset by a 16-bit fraction, which is worked out as a float.
	const uint64_t one = 1 << 16;
	uint64_t scale = (uint64_t)((float)(2 * count) / (float)range * (float)one);
	return histogram->low + 2 * ((bin * one + scale - 1) / scale);
}
