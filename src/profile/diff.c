#include "profile/diff.h"

#include "profile/import.h"
#include "profile/tally.h"
#include "util/text.h"

#define DEVIATIONS 3

// What is the same for every figure of one profile.
struct sampling {
	double runs;
	double whole;	  // Everything that was sampled, also what filters and overhead took.
	double weight;	  // Of the mean sample. 0 for exact figures, and NAN if it is not known.
	uint32_t samples; // The metric that counts each figure's samples, where weights differ.
};

// One figure of one profile, summed over its runs.
struct measure {
	int64_t value, samples;
	double range; // Between its least and most in one run. NAN if it is not known.
};

static struct sampling sampling_of(const struct profile *profile, uint32_t index)
{
	const struct metric *metric = profile_metric(profile, index);
	struct sampling sampling = {
		profile->runs, (double)profile_sum(profile, index) + (double)metric->filtered_out,
		NAN, PROFILE_NONE};
	uint32_t samples = profile_find_metric(profile, METRIC_SAMPLES),
		 time = profile_find_metric(profile, METRIC_TIME);
	bool wall = g_str_equal(metric->name, METRIC_WALL);
	if (metric->kind == METRIC_COUNTED) {
		sampling.weight = 0;
	} else if (wall && g_str_equal(metric->unit, UNIT_COUNT)) {
		sampling.weight = 1;
	} else if (metric->kind != METRIC_TIMED && samples != PROFILE_NONE) {
		// Wall time is sampled as often as CPU time, but its samples are not counted.
		uint32_t behind = wall && time != PROFILE_NONE ? time : index;
		double count = (double)profile_sum(profile, samples) +
			       (double)profile_metric(profile, samples)->filtered_out;
		if (count > 0)
			sampling.weight =
				fabs((double)profile_sum(profile, behind) +
				     (double)profile_metric(profile, behind)->filtered_out) /
				count;
		sampling.samples = wall || samples == index ? PROFILE_NONE : samples;
	}
	if (index == time)
		sampling.whole += (double)MAX(profile->overhead, 0);
	return sampling;
}

// A figure that is the share p of a profile's samples, each of weight w, has a variance of
// mean * w * (1 - p). If nothing changed, both profiles estimate the same mean.
static double sampling_noise(const struct sampling *samplings, const struct measure *measures)
{
	double samples = 0, density = 0, spread = 0, grain = 0;
	for (enum side side = OLD; side < SIDES; side++) {
		const struct sampling *own = &samplings[side];
		double value = fabs((double)measures[side].value), weight = own->weight;
		if (weight == 0)
			continue;
		if (measures[side].samples > 0 && value > 0)
			weight = value / (double)measures[side].samples;
		// A profile too short to have any samples is taken to have the other's rate.
		if (isnan(weight) && own->whole == 0)
			weight = samplings[!side].weight;
		samples += value / weight;
		weight /= own->runs;
		density += 1 / weight;
		spread += weight * MAX(0, 1 - value / MAX(fabs(own->whole), 1));
		grain += weight;
	}
	return density == 0 ? 0 : DEVIATIONS * sqrt(samples / density * spread) + grain;
}

static struct change compare(const struct sampling *samplings, const struct measure *measures)
{
	// fmax and fmin pass over NAN, so one known range stands in for the other.
	double old = measures[OLD].range, new = measures[NEW].range;
	double between_runs = (fmax(old, new) + fmin(old, new)) / 2;
	return (struct change){(double)measures[OLD].value / samplings[OLD].runs,
			       (double)measures[NEW].value / samplings[NEW].runs,
			       fmax(sampling_noise(samplings, measures), between_runs)};
}

// One side's figures for each joined function, and then for the whole.
struct side_figures {
	struct figures *values, *samples;
	double *self_ranges, *total_ranges;
	bool *present;
	bool *would_count; // Whether it would have counted a function that it lacks.
};

static bool is_system_library(const char *path)
{
	return g_str_has_prefix(path, "/lib") || g_str_has_prefix(path, "/usr/lib");
}

// A profile counts a module if it counts any function there. Of the modules that it lacks, it is
// taken to count the system's only if it counts one of those.
static bool *find_would_count(const struct profile *profile, const struct profile *joined)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal),
			      counted = g_hash_table_new(g_str_hash, g_str_equal);
	bool any = tally_counts_any(profile), system = false;
	for (uint32_t i = 0; i < profile->functions->len; i++) {
		const char *path = profile_module_path(profile, i);
		bool counts = profile_function(profile, i)->flags &
			      (FUNCTION_COUNTED | FUNCTION_PARTLY_COUNTED);
		g_hash_table_add(counts ? counted : seen, (char *)text_basename(path));
		system |= counts && is_system_library(path);
	}
	// The last stands for the whole profile.
	bool *would_count = g_new0(bool, joined->functions->len + 1);
	for (uint32_t i = 0; any && i < joined->functions->len; i++) {
		const char *path = profile_module_path(joined, i), *name = text_basename(path);
		would_count[i] = !*name || g_hash_table_contains(counted, name) ||
				 (!g_hash_table_contains(seen, name) &&
				  (system || !is_system_library(path)));
	}
	return would_count;
}

static struct side_figures measure_side(const struct diff *diff, enum side side, uint32_t samples)
{
	const struct profile *profile = diff->pairing->sides[side];
	const uint32_t *map = diff->pairing->functions[side];
	uint32_t count = diff->pairing->joined->functions->len, metric = diff->metrics[side];
	struct side_figures all = {tally_groups(profile, metric, map, count + 1),
				   samples == PROFILE_NONE
					   ? g_new0(struct figures, count + 1)
					   : tally_groups(profile, samples, map, count + 1),
				   g_new0(double, count + 1),
				   g_new0(double, count + 1),
				   g_new0(bool, count + 1),
				   find_would_count(profile, diff->pairing->joined)};
	all.values[count].self = all.values[count].total = profile_sum(profile, metric);
	all.samples[count].self = all.samples[count].total = profile_sum(profile, samples);
	for (uint32_t i = 0; i < profile->functions->len; i++)
		all.present[map[i]] = true;
	for (uint32_t i = 0; !profile->spreads->len && i <= count; i++)
		all.self_ranges[i] = all.total_ranges[i] = NAN;
	ARRAY_EACH(struct spread, spread, profile->spreads) {
		uint32_t at = MIN(import_index(map, spread->function), count);
		if (spread->metric == metric) {
			all.self_ranges[at] +=
				(double)spread->most_self - (double)spread->least_self;
			all.total_ranges[at] +=
				(double)spread->most_total - (double)spread->least_total;
		}
	}
	return all;
}

// A function that a counting profile lacks was not called, if it is of the kind that is counted.
static double calls_of(const struct side_figures *all, enum side side, uint32_t i, double runs)
{
	bool known = all[side].present[i]
			     ? all[side].values[i].counted
			     : all[side].would_count[i] && all[!side].values[i].counted;
	return known ? (double)all[side].values[i].calls / runs : NAN;
}

static struct changes compare_function(const struct sampling *samplings,
				       const struct side_figures *all, uint32_t i)
{
	struct measure self[SIDES], total[SIDES];
	for (enum side side = OLD; side < SIDES; side++) {
		const struct side_figures *own = &all[side];
		self[side] = (struct measure){own->values[i].self, own->samples[i].self,
					      own->self_ranges[i]};
		total[side] = (struct measure){own->values[i].total, own->samples[i].total,
					       own->total_ranges[i]};
	}
	return (struct changes){compare(samplings, self),
				compare(samplings, total),
				{calls_of(all, OLD, i, samplings[OLD].runs),
				 calls_of(all, NEW, i, samplings[NEW].runs)},
				all[OLD].values[i].used || all[NEW].values[i].used};
}

static void add_whole_calls(struct diff *diff, const struct side_figures *all)
{
	// Whole numbers are added, so that equal means do not differ by rounding.
	int64_t sums[SIDES] = {0};
	bool any = false;
	for (uint32_t i = 0; i < diff->pairing->joined->functions->len; i++) {
		struct change calls = diff->functions[i].calls;
		if (isnan(change_size(calls))) {
			diff->half_counted += calls.old > 0 || calls.new > 0;
			continue;
		}
		any = true;
		sums[OLD] += all[OLD].values[i].calls;
		sums[NEW] += all[NEW].values[i].calls;
	}
	diff->whole.calls =
		(struct change){any ? (double)sums[OLD] / diff->pairing->sides[OLD]->runs : NAN,
				any ? (double)sums[NEW] / diff->pairing->sides[NEW]->runs : NAN};
}

static bool choose_metrics(struct diff *diff, const char *name, GError **error)
{
	const struct metric *metrics[SIDES];
	for (enum side side = OLD; side < SIDES; side++) {
		if (!profile_choose_metric(diff->pairing->sides[side], name, &diff->metrics[side],
					   error)) {
			g_prefix_error(error, "%s: ", side == OLD ? "OLD" : "NEW");
			return false;
		}
		metrics[side] = profile_metric(diff->pairing->sides[side], diff->metrics[side]);
		name = metrics[side]->name;
	}
	if (!g_str_equal(metrics[OLD]->unit, metrics[NEW]->unit))
		return fail(error, ERROR_USAGE,
			    "cannot compare '%s': it is in '%s' in the old profile and in '%s' in "
			    "the new",
			    name, metrics[OLD]->unit, metrics[NEW]->unit);
	diff->metric = profile_add_metric(diff->pairing->joined, name, metrics[NEW]->unit,
					  metrics[NEW]->kind);
	diff->of_calls = g_str_equal(name, METRIC_CALLS);
	return true;
}

struct diff *diff_new(const struct pairing *pairing, const char *metric, GError **error)
{
	g_autoptr(Diff) diff = g_new0(struct diff, 1);
	diff->pairing = pairing;
	if (!choose_metrics(diff, metric, error))
		return NULL;
	struct sampling samplings[SIDES];
	struct side_figures all[SIDES];
	for (enum side side = OLD; side < SIDES; side++) {
		samplings[side] = sampling_of(pairing->sides[side], diff->metrics[side]);
		all[side] = measure_side(diff, side, samplings[side].samples);
	}
	uint32_t count = pairing->joined->functions->len;
	diff->functions = g_new0(struct changes, count + 1);
	for (uint32_t i = 0; i < count; i++)
		diff->functions[i] = compare_function(samplings, all, i);
	diff->whole = compare_function(samplings, all, count);
	add_whole_calls(diff, all);
	for (uint32_t i = 0; diff->of_calls && i <= count; i++) {
		struct changes *changes = i < count ? &diff->functions[i] : &diff->whole;
		changes->self = changes->total = changes->calls;
	}
	for (enum side side = OLD; side < SIDES; side++) {
		g_free(all[side].values);
		g_free(all[side].samples);
		g_free(all[side].self_ranges);
		g_free(all[side].total_ranges);
		g_free(all[side].present);
		g_free(all[side].would_count);
	}
	return g_steal_pointer(&diff);
}

void diff_free(struct diff *diff)
{
	g_free(diff->functions);
	g_free(diff);
}

// The joined profile holds these of each side, as metrics of its own.
enum part {
	VALUES,
	SAMPLES,
	CALLS,
	PARTS
};

static void import_side(const struct diff *diff, enum side side, const uint32_t *sources,
			uint32_t *metrics)
{
	struct profile *joined = diff->pairing->joined;
	const struct profile *from = diff->pairing->sides[side];
	for (enum part part = VALUES; part < PARTS; part++) {
		g_autofree char *name = g_strdup_printf("part %d of side %d", part, side);
		metrics[part] = profile_add_metric(joined, name, NULL, METRIC_COUNTED);
	}
	g_autofree uint32_t *locations = g_new(uint32_t, from->locations->len);
	for (uint32_t i = 0; i < from->locations->len; i++)
		locations[i] = profile_function_location(
			joined,
			diff->pairing->functions[side][profile_real_location(from, i)->function]);
	g_autofree uint32_t *nodes = import_nodes(joined, from, locations, false);
	ARRAY_EACH(struct cost, cost, from->costs)
		for (enum part part = VALUES; part < PARTS; part++)
			if (cost->metric == sources[part])
				profile_add_cost(joined, (struct cost){nodes[cost->node],
								       metrics[part], PROFILE_NONE,
								       PROFILE_NONE, cost->value});
}

static void compare_contexts(const struct contexts *contexts, const struct sampling *samplings,
			     uint32_t metrics[SIDES][PARTS], bool totals, struct changes *all)
{
	int64_t *(*sum)(const struct contexts *, uint32_t) =
		totals ? contexts_totals : contexts_self;
	int64_t *values[SIDES], *samples[SIDES];
	for (enum side side = OLD; side < SIDES; side++) {
		values[side] = sum(contexts, metrics[side][VALUES]);
		samples[side] = samplings[side].samples == PROFILE_NONE
					? NULL
					: sum(contexts, metrics[side][SAMPLES]);
	}
	for (uint32_t i = 0; i < contexts->all->len; i++) {
		struct measure measures[SIDES];
		for (enum side side = OLD; side < SIDES; side++)
			measures[side] = (struct measure){
				values[side][i], samples[side] ? samples[side][i] : 0, NAN};
		if (measures[OLD].value || measures[NEW].value)
			*(totals ? &all[i].total : &all[i].self) = compare(samplings, measures);
	}
	for (enum side side = OLD; side < SIDES; side++) {
		g_free(values[side]);
		g_free(samples[side]);
	}
}

struct changes *diff_contexts(const struct diff *diff, struct contexts **contexts)
{
	struct sampling samplings[SIDES];
	uint32_t metrics[SIDES][PARTS];
	bool calls_known = true;
	for (enum side side = OLD; side < SIDES; side++) {
		const struct profile *from = diff->pairing->sides[side];
		samplings[side] = sampling_of(from, diff->metrics[side]);
		uint32_t sources[PARTS] = {diff->metrics[side], samplings[side].samples,
					   profile_find_metric(from, METRIC_CALLS)};
		import_side(diff, side, sources, metrics[side]);
		calls_known &= from->call_detail == CALLS_BY_CONTEXT;
	}
	*contexts = contexts_new(diff->pairing->joined);
	struct changes *all = g_new0(struct changes, (*contexts)->all->len);
	compare_contexts(*contexts, samplings, metrics, false, all);
	compare_contexts(*contexts, samplings, metrics, true, all);
	g_autofree int64_t *old = contexts_entries(*contexts, metrics[OLD][CALLS]),
			   *new = contexts_entries(*contexts, metrics[NEW][CALLS]);
	for (uint32_t i = 0; i < (*contexts)->all->len; i++) {
		struct change known = diff->functions[contexts_at(*contexts, i)->function].calls;
		all[i].used = true;
		all[i].calls.old = calls_known && !isnan(known.old)
					   ? (double)old[i] / samplings[OLD].runs
					   : NAN;
		all[i].calls.new = calls_known && !isnan(known.new)
					   ? (double)new[i] / samplings[NEW].runs
					   : NAN;
		if (diff->of_calls)
			all[i].self = all[i].total = all[i].calls;
	}
	return all;
}
