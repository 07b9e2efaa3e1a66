// From a profile to the records of a gmon.out file.
#include "format/gmon/gmon.h"
#include "symbols/elf_file.h"
#include "util/text.h"

#include <math.h>

#define BIN_SIZE 2 // The least that gprof tells apart.
#define HIGHEST_RATE 10000
#define MOST_CODE_BYTES (UINT64_C(1) << 30)

static bool is_library(const char *path)
{
	const char *name = text_basename(path);
	return *name == '[' || g_str_has_suffix(name, ".so") || strstr(name, ".so.");
}

// The busiest module that is no library.
static uint32_t main_module(const struct profile *profile, uint32_t metric, GError **error)
{
	uint32_t count = profile->modules->len, best = PROFILE_NONE;
	g_autofree int64_t *sums = g_new0(int64_t, count);
	ARRAY_EACH(struct cost, cost, profile->costs) {
		uint32_t module =
			profile_function(profile, profile_node_function(profile, cost->node))
				->module;
		if (cost->metric == metric && module != PROFILE_NONE)
			sums[module] += cost->value;
	}
	for (uint32_t i = 0; i < count; i++)
		if (!is_library(profile_module(profile, i)->path) &&
		    (best == PROFILE_NONE || sums[i] > sums[best]))
			best = i;
	if (best == PROFILE_NONE)
		fail(error, ERROR_USAGE,
		     "gmon.out holds one program's addresses, and the profile names no program");
	return best;
}

static uint32_t module_of(const struct profile *profile, const char *exe, struct gmon_shape *shape,
			  GError **error)
{
	g_autoptr(ElfFile) file = elf_file_open(exe, error);
	if (!file)
		return PROFILE_NONE;
	shape->word = file->address_size;
	shape->big_endian = file->big_endian;
	for (uint32_t i = 0; i < profile->modules->len; i++) {
		const struct module *module = profile_module(profile, i);
		if (*module->build_id
			    ? g_str_equal(module->build_id, file->build_id)
			    : g_str_equal(text_basename(module->path), text_basename(exe)))
			return i;
	}
	fail(error, ERROR_USAGE, "the profile has no code of this build of %s", exe);
	return PROFILE_NONE;
}

static bool is_inside(const struct profile *profile, uint32_t function, uint32_t module)
{
	return profile_function(profile, function)->module == module &&
	       profile_function(profile, function)->address;
}

// An address that gprof gives to the location's function, or 0 if that is of another module. gprof
// knows no cold parts, and gives a byte to the next function if that starts in the same bin.
static uint64_t address_in(const struct profile *profile, uint32_t location, uint32_t module)
{
	const struct location *place = profile_real_location(profile, location);
	const struct function *function = profile_function(profile, place->function);
	if (!is_inside(profile, place->function, module))
		return 0;
	uint64_t address = profile_location(profile, location)->address;
	if (address < function->address ||
	    (function->size && address - function->address >= function->size))
		return function->address;
	bool shares_bin =
		address % BIN_SIZE == 0 && address + 1 == function->address + function->size;
	return shares_bin && address > function->address ? address - 1 : address;
}

// The finest rate at which the fullest bin fits in one record.
static uint32_t choose_rate(const uint64_t *bins, uint32_t count, double per_unit)
{
	uint64_t most = 0;
	for (uint32_t i = 0; i < count; i++)
		most = MAX(most, bins[i]);
	uint32_t rate = HIGHEST_RATE;
	while (rate > GMON_DEFAULT_RATE && (double)most / per_unit * rate >= UINT16_MAX)
		rate /= 10;
	return rate;
}

// What rounding takes from one bin goes to the next, so that no function loses more than a sample.
static void to_samples(struct gmon_histogram *histogram)
{
	const double per_second = 1e9;
	histogram->rate = choose_rate(histogram->bins, histogram->bin_count, per_second);
	uint64_t sum = 0, given = 0;
	for (uint32_t i = 0; i < histogram->bin_count; i++) {
		sum += histogram->bins[i];
		histogram->bins[i] = llround((double)sum / per_second * histogram->rate) - given;
		given += histogram->bins[i];
	}
}

static bool add_histogram(struct gmon *gmon, const struct profile *profile, uint32_t metric,
			  uint32_t module, GError **error)
{
	struct gmon_histogram histogram = {.low = UINT64_MAX, .rate = 1};
	for (uint32_t i = 0; i < profile->locations->len; i++) {
		uint64_t address = address_in(profile, i, module) & -BIN_SIZE;
		if (address) {
			histogram.low = MIN(histogram.low, address);
			histogram.high = MAX(histogram.high, address + BIN_SIZE);
		}
	}
	if (!histogram.high)
		return fail(error, ERROR_USAGE,
			    "gmon.out holds addresses, and the profile has none");
	if (histogram.high - histogram.low > MOST_CODE_BYTES)
		return fail(error, ERROR_LIMIT, "the code spans more than the limit of 1 GiB");
	histogram.bin_count = (histogram.high - histogram.low) / BIN_SIZE;
	uint64_t *bins = gmon_bins(gmon, histogram);
	ARRAY_EACH(struct cost, cost, profile->costs) {
		uint64_t address =
			address_in(profile, profile_node(profile, cost->node)->location, module);
		if (cost->metric == metric && address >= histogram.low && address < histogram.high)
			bins[(address - histogram.low) / BIN_SIZE] += cost->value;
	}
	const struct metric *measured = profile_metric(profile, metric);
	if (g_str_equal(measured->unit, UNIT_NANOSECONDS)) {
		to_samples(ARRAY_AT(struct gmon_histogram, gmon->histograms, 0));
	} else {
		strncpy(gmon->unit, measured->name, GMON_UNIT_BYTES);
		gmon->unit_letter = measured->name[0];
	}
	return true;
}

// A call from another module, such as qsort's, is charged to the frame that called that module.
static void add_arcs(struct gmon *gmon, const struct profile *profile, uint32_t module)
{
	uint32_t calls = profile_find_metric(profile, METRIC_CALLS);
	g_autofree uint64_t *innermost = g_new(uint64_t, profile->nodes->len);
	for (uint32_t i = 0; i < profile->nodes->len; i++) {
		const struct node *node = profile_node(profile, i);
		innermost[i] = address_in(profile, node->location, module);
		if (!innermost[i] && node->parent != PROFILE_NONE)
			innermost[i] = innermost[node->parent];
	}
	ARRAY_EACH(struct cost, cost, profile->costs) {
		uint32_t callee = profile_node_function(profile, cost->node);
		uint32_t parent = profile_node(profile, cost->node)->parent;
		if (cost->metric != calls || cost->value <= 0 ||
		    !is_inside(profile, callee, module))
			continue;
		uint64_t from =
			cost->site == PROFILE_NONE ? 0 : address_in(profile, cost->site, module);
		if (!from && parent != PROFILE_NONE)
			from = innermost[parent];
		gmon_add_arc(gmon,
			     (struct gmon_arc){from, profile_function(profile, callee)->address,
					       cost->value});
	}
	ARRAY_EACH(struct arc, arc, profile->arcs) {
		if (arc->metric != calls || arc->value <= 0 ||
		    !is_inside(profile, arc->callee, module))
			continue;
		uint64_t from =
			arc->site == PROFILE_NONE ? 0 : address_in(profile, arc->site, module);
		gmon_add_arc(gmon, (struct gmon_arc){
					   from, profile_function(profile, arc->callee)->address,
					   arc->value});
	}
}

struct gmon *gmon_from_profile(const struct profile *profile, const struct write_options *options,
			       GError **error)
{
	uint32_t metric = format_positive_metric(profile, options, error);
	if (metric == PROFILE_NONE)
		return NULL;
	g_autoptr(Gmon) gmon = gmon_new();
	gmon->shape = (struct gmon_shape){GMON_TAGGED, sizeof(uint64_t)};
	uint32_t module = options->exe ? module_of(profile, options->exe, &gmon->shape, error)
				       : main_module(profile, metric, error);
	if (module == PROFILE_NONE || !add_histogram(gmon, profile, metric, module, error))
		return NULL;
	add_arcs(gmon, profile, module);
	return g_steal_pointer(&gmon);
}
