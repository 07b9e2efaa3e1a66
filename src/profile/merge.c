#include "profile/merge.h"

#include "profile/import.h"
#include "profile/tally.h"
#include "util/text.h"

struct merger {
	struct profile *sum; // Its `runs` is 0 at first.
	struct intern cost_index, arc_index, spread_index, thread_index;
	GArray *spread_runs; // How many runs had a part in each spread.
	bool spread_lost;    // An input was a sum that no longer had its spreads.
	bool calls_lost;     // An input counted no calls.
};

// Where each of an input's entries is in the sum.
struct maps {
	uint32_t *metrics, *functions, *locations, *nodes, *threads;
};

struct merger *merger_new(void)
{
	struct merger *merger = g_new(struct merger, 1);
	*merger = (struct merger){
		.sum = profile_new(),
		.cost_index = {offsetof(struct cost, value)},
		.arc_index = {offsetof(struct arc, value)},
		.spread_index = {offsetof(struct spread, least_self)},
		.thread_index = {offsetof(struct thread, pid)},
		.spread_runs = ARRAY_NEW(uint32_t),
	};
	merger->sum->runs = 0;
	return merger;
}

void merger_free(struct merger *merger)
{
	profile_free(merger->sum);
	intern_reset(&merger->cost_index);
	intern_reset(&merger->arc_index);
	intern_reset(&merger->spread_index);
	intern_reset(&merger->thread_index);
	g_array_unref(merger->spread_runs);
	g_free(merger);
}

// Calls may be missing, because the model can say that they are unknown. No other metric can.
static const char *metric_missing_from(const struct profile *profile, const struct profile *other)
{
	ARRAY_EACH(struct metric, metric, other->metrics)
		if (!g_str_equal(metric->name, METRIC_CALLS) &&
		    profile_find_metric(profile, metric->name) == PROFILE_NONE)
			return metric->name;
	return NULL;
}

static bool check_addable(const struct profile *sum, const struct profile *from, GError **error)
{
	const char *missing = metric_missing_from(from, sum);
	if (missing)
		return fail(
			error, ERROR_DAMAGED,
			"cannot be added: the earlier profiles measure '%s', and this one does not",
			missing);
	missing = metric_missing_from(sum, from);
	if (missing)
		return fail(error, ERROR_DAMAGED,
			    "cannot be added: it measures '%s', and the earlier profiles do not",
			    missing);
	ARRAY_EACH(struct metric, metric, from->metrics) {
		uint32_t known = profile_find_metric(sum, metric->name);
		if (known != PROFILE_NONE &&
		    !g_str_equal(profile_metric(sum, known)->unit, metric->unit))
			return fail(error, ERROR_DAMAGED,
				    "cannot be added: its '%s' is in '%s', and the earlier "
				    "profiles' in '%s'",
				    metric->name, metric->unit, profile_metric(sum, known)->unit);
	}
	if (sum->stackless != from->stackless)
		return fail(error, ERROR_DAMAGED,
			    "cannot be added: profiles with stacks do not mix with those that have "
			    "only arcs");
	if (from->runs > UINT32_MAX - sum->runs)
		return fail(error, ERROR_LIMIT, "cannot be added: too many runs");
	return true;
}

static uint32_t less_exact(uint32_t a, uint32_t b)
{
	static const int doubt[] = {[METRIC_COUNTED] = 0,
				    [METRIC_TIMED] = 1,
				    [METRIC_SAMPLED] = 2,
				    [METRIC_ESTIMATED] = 3};
	return doubt[a] > doubt[b] ? a : b;
}

static uint32_t *add_metrics(struct profile *sum, const struct profile *from)
{
	uint32_t *map = g_new(uint32_t, from->metrics->len);
	for (uint32_t i = 0; i < from->metrics->len; i++) {
		const struct metric *metric = profile_metric(from, i);
		map[i] = profile_add_metric(sum, metric->name, metric->unit, METRIC_COUNTED);
		struct metric *known = profile_metric(sum, map[i]);
		known->kind = less_exact(known->kind, metric->kind);
		known->total_kind = less_exact(known->total_kind, metric->total_kind);
		known->filtered_out =
			(int64_t)((uint64_t)known->filtered_out + metric->filtered_out);
	}
	return map;
}

// `earlier` is the number of modules that came from other inputs.
static uint32_t add_module(struct profile *sum, uint32_t earlier, const struct module *module)
{
	const char *build_id = profile_string(sum, module->build_id);
	const char *path = profile_string(sum, module->path);
	bool rebuilt = false;
	for (uint32_t i = 0; *build_id && i < earlier; i++) {
		if (profile_module(sum, i)->build_id == build_id)
			return i;
		rebuilt |= profile_module(sum, i)->path == path;
	}
	if (rebuilt)
		profile_add_note(sum,
				 "The profiles are of different builds of %s, whose functions may "
				 "be listed once for each.",
				 text_basename(path));
	return profile_add_module(sum, path, build_id);
}

static uint32_t *add_functions(struct profile *sum, const struct profile *from)
{
	g_autofree uint32_t *modules = g_new(uint32_t, from->modules->len);
	uint32_t earlier = sum->modules->len;
	for (uint32_t i = 0; i < from->modules->len; i++)
		modules[i] = add_module(sum, earlier, profile_module(from, i));
	uint32_t *map = g_new(uint32_t, from->functions->len);
	for (uint32_t i = 0; i < from->functions->len; i++) {
		struct function function = *profile_function(from, i);
		function.module = import_index(modules, function.module);
		map[i] = profile_add_function(sum, function);
		if ((function.flags ^ profile_function(sum, map[i])->flags) &
		    (FUNCTION_COUNTED | FUNCTION_PARTLY_COUNTED))
			profile_lose_count(sum, map[i]);
	}
	return map;
}

static uint32_t *add_threads(struct merger *merger, const struct profile *from)
{
	struct profile *sum = merger->sum;
	uint32_t *map = g_new(uint32_t, from->threads->len);
	for (uint32_t i = 0; i < from->threads->len; i++) {
		struct thread thread = *profile_thread(from, i);
		thread.name = profile_string(sum, thread.name);
		thread.process = profile_string(sum, thread.process);
		map[i] = intern_add(&merger->thread_index, sum->threads, &thread);
		struct thread *known = profile_thread(sum, map[i]);
		known->pid = known->pid == thread.pid ? known->pid : 0;
		known->tid = known->tid == thread.tid ? known->tid : 0;
	}
	return map;
}

// False means overflow.
static bool add_costs(struct merger *merger, const struct profile *from, const struct maps *maps)
{
	GArray *costs = merger->sum->costs, *arcs = merger->sum->arcs;
	ARRAY_EACH(struct cost, cost, from->costs) {
		struct cost key = {maps->nodes[cost->node], maps->metrics[cost->metric],
				   import_index(maps->threads, cost->thread),
				   import_index(maps->locations, cost->site)};
		uint32_t row = intern_add(&merger->cost_index, costs, &key);
		int64_t *value = &ARRAY_AT(struct cost, costs, row)->value;
		if (__builtin_add_overflow(*value, cost->value, value))
			return false;
	}
	ARRAY_EACH(struct arc, arc, from->arcs) {
		struct arc key = {import_index(maps->locations, arc->site),
				  maps->functions[arc->callee], maps->metrics[arc->metric],
				  import_index(maps->threads, arc->thread)};
		uint32_t row = intern_add(&merger->arc_index, arcs, &key);
		int64_t *value = &ARRAY_AT(struct arc, arcs, row)->value;
		if (__builtin_add_overflow(*value, arc->value, value))
			return false;
	}
	return true;
}

static void widen(struct spread *spread, const struct spread *other)
{
	spread->least_self = MIN(spread->least_self, other->least_self);
	spread->most_self = MAX(spread->most_self, other->most_self);
	spread->least_total = MIN(spread->least_total, other->least_total);
	spread->most_total = MAX(spread->most_total, other->most_total);
}

static void add_spread(struct merger *merger, struct spread spread, uint32_t runs)
{
	GArray *spreads = merger->sum->spreads;
	uint32_t row = intern_add(&merger->spread_index, spreads, &spread);
	widen(ARRAY_AT(struct spread, spreads, row), &spread);
	g_array_set_size(merger->spread_runs, spreads->len);
	*ARRAY_AT(uint32_t, merger->spread_runs, row) += runs;
}

static void add_spreads(struct merger *merger, const struct profile *from, const struct maps *maps)
{
	if (from->runs > 1) {
		merger->spread_lost |= !from->spreads->len;
		ARRAY_EACH(struct spread, old, from->spreads) {
			struct spread spread = *old;
			spread.function = import_index(maps->functions, old->function);
			spread.metric = maps->metrics[old->metric];
			add_spread(merger, spread, from->runs);
		}
		return;
	}
	uint32_t count = merger->sum->functions->len;
	for (uint32_t i = 0; i < from->metrics->len; i++) {
		int64_t whole = profile_sum(from, i);
		add_spread(
			merger,
			(struct spread){PROFILE_NONE, maps->metrics[i], whole, whole, whole, whole},
			1);
		g_autofree struct figures *all = tally_groups(from, i, maps->functions, count);
		for (uint32_t function = 0; function < count; function++) {
			int64_t self = all[function].self, total = all[function].total;
			if (self || total)
				add_spread(merger,
					   (struct spread){function, maps->metrics[i], self, self,
							   total, total},
					   1);
		}
	}
}

static const char *common_text(struct profile *sum, const char *known, const char *text)
{
	return profile_string(sum, !sum->runs || g_str_equal(known, text) ? text : NULL);
}

static void add_summary(struct profile *sum, const struct profile *from)
{
	// Each run may bring notes of its own, such as about its process ids.
	enum {
		NOTE_LIMIT = 50
	};
	ARRAY_EACH(const char *, note, from->notes)
		profile_add_note(sum, "%s",
				 sum->notes->len < NOTE_LIMIT
					 ? *note
					 : "The profiles have more notes than these.");
	sum->command = common_text(sum, sum->command, from->command);
	sum->host = common_text(sum, sum->host, from->host);
	sum->stackless = from->stackless;
	sum->call_detail = MAX(sum->call_detail, from->call_detail);
	if (!sum->start_time || (from->start_time && from->start_time < sum->start_time))
		sum->start_time = from->start_time;
	if (__builtin_add_overflow(sum->duration, from->duration, &sum->duration))
		sum->duration = 0;
	if (!sum->runs)
		sum->overhead = from->overhead;
	else if (sum->overhead < 0 || from->overhead < 0 ||
		 __builtin_add_overflow(sum->overhead, from->overhead, &sum->overhead))
		sum->overhead = -1;
	sum->runs += from->runs;
}

bool merger_add(struct merger *merger, const struct profile *profile, GError **error)
{
	struct profile *sum = merger->sum;
	if (sum->runs && !check_addable(sum, profile, error))
		return false;
	g_autofree uint32_t *metrics = add_metrics(sum, profile);
	g_autofree uint32_t *functions = add_functions(sum, profile);
	g_autofree uint32_t *locations = import_locations(sum, profile, functions);
	g_autofree uint32_t *nodes = import_nodes(sum, profile, locations, true);
	g_autofree uint32_t *threads = add_threads(merger, profile);
	struct maps maps = {metrics, functions, locations, nodes, threads};
	if (!add_costs(merger, profile, &maps))
		return fail(error, ERROR_LIMIT, "cannot be added: the sum is over 9e18");
	add_spreads(merger, profile, &maps);
	add_summary(sum, profile);
	merger->calls_lost |= !tally_counts_any(profile);
	return true;
}

struct profile *merger_finish(struct merger *merger)
{
	struct profile *sum = g_steal_pointer(&merger->sum);
	for (uint32_t i = 0; i < sum->spreads->len; i++)
		if (*ARRAY_AT(uint32_t, merger->spread_runs, i) < sum->runs)
			widen(ARRAY_AT(struct spread, sum->spreads, i), &(struct spread){0});
	if (merger->spread_lost || sum->runs < 2)
		g_array_set_size(sum->spreads, 0);
	if (merger->calls_lost && profile_sum(sum, profile_find_metric(sum, METRIC_CALLS))) {
		for (uint32_t i = 0; i < sum->functions->len; i++)
			if (profile_function(sum, i)->flags & FUNCTION_COUNTED)
				profile_lose_count(sum, i);
		profile_add_note(sum, "Some of the profiles count no calls, so the sums of calls "
				      "are lower bounds.");
	}
	return sum;
}
