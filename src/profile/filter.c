#include "profile/filter.h"

#include "profile/estimate.h"
#include "profile/pattern.h"
#include "profile/reshape.h"
#include "profile/select.h"
#include "util/text.h"

#include <string.h>

void filter_clear(struct filter *filter)
{
	for (int kind = 0; kind < FILTER_KINDS; kind++)
		g_strfreev(filter->patterns[kind]);
	g_free(filter->time);
	if (filter->matched)
		g_hash_table_unref(filter->matched);
}

const char *filter_option(enum filter_kind kind)
{
	static const char *const options[] = {"thread", "process",  "focus", "keep-arc",
					      "ignore", "drop-arc", "hide"};
	return options[kind];
}

// Keeps the rows whose int64_t at `offset` is `inside` [from, to), or those where it is not.
static void keep_rows(GArray *rows, size_t offset, bool inside, int64_t from, int64_t to)
{
	size_t size = g_array_get_element_size(rows);
	uint32_t kept = 0;
	for (uint32_t i = 0; i < rows->len; i++) {
		int64_t value = G_STRUCT_MEMBER(int64_t, rows->data + i * size, offset);
		if ((value >= from && value < to) == inside)
			memmove(rows->data + kept++ * size, rows->data + i * size, size);
	}
	g_array_set_size(rows, kept);
}

// Filters drop a cost by making it 0.
static void remove_dropped(struct profile *profile)
{
	keep_rows(profile->costs, offsetof(struct cost, value), false, 0, 1);
	keep_rows(profile->arcs, offsetof(struct arc, value), false, 0, 1);
	keep_rows(profile->samples, offsetof(struct sample, value), false, 0, 1);
}

static bool parse_range(const char *text, int64_t *from, int64_t *to, GError **error)
{
	g_auto(GStrv) ends = g_strsplit(text, "..", 0);
	*from = INT64_MIN;
	*to = INT64_MAX;
	if (g_strv_length(ends) != 2 || (*ends[0] && !text_to_nanoseconds(ends[0], from)) ||
	    (*ends[1] && !text_to_nanoseconds(ends[1], to)) || *from >= *to)
		return fail(error, ERROR_USAGE,
			    "--time: '%s' is not a range, such as 1.5s..4s, ..200ms or 2m..", text);
	return true;
}

// Keeps only the metrics that have a timeline.
static void keep_timed_metrics(struct profile *profile)
{
	g_autofree uint32_t *map = indices_new(profile->metrics->len);
	ARRAY_EACH(struct sample, sample, profile->samples)
		map[sample->metric] = 0;
	uint32_t count = 0;
	for (uint32_t i = 0; i < profile->metrics->len; i++) {
		const struct metric *metric = profile_metric(profile, i);
		if (map[i] != PROFILE_NONE) {
			map[i] = count;
			*profile_metric(profile, count++) = *metric;
		} else if (!g_str_equal(metric->name, METRIC_SAMPLES)) {
			profile_add_note(profile,
					 "The timeline does not hold '%s', so --time leaves that "
					 "metric out.",
					 metric->name);
		}
	}
	g_array_set_size(profile->metrics, count);
	ARRAY_EACH(struct sample, sample, profile->samples)
		sample->metric = map[sample->metric];
}

static bool keep_time(struct profile *profile, const char *range, GError **error)
{
	int64_t from, to;
	if (!parse_range(range, &from, &to, error))
		return false;
	if (!profile->samples->len)
		return fail(error, ERROR_USAGE, "--time: the profile has no timeline");
	bool had_samples = profile_find_metric(profile, METRIC_SAMPLES) != PROFILE_NONE;
	keep_timed_metrics(profile);
	// The timeline's entries are now the samples behind the time, however much it was thinned.
	uint32_t time = profile_find_metric(profile, METRIC_TIME), samples = PROFILE_NONE;
	if (had_samples && time != PROFILE_NONE &&
	    profile_find_metric(profile, METRIC_SAMPLES) == PROFILE_NONE)
		samples = profile_add_metric(profile, METRIC_SAMPLES, UNIT_COUNT, METRIC_SAMPLED);
	g_array_set_size(profile->costs, 0);
	g_array_set_size(profile->arcs, 0);
	int64_t last = 0;
	ARRAY_EACH(struct sample, sample, profile->samples) {
		last = MAX(last, sample->time);
		bool kept = sample->time >= from && sample->time < to;
		sample->value *= kept;
		struct cost cost = {sample->node, sample->metric, sample->thread, PROFILE_NONE,
				    sample->value};
		if (kept)
			profile_add_cost(profile, cost);
		if (samples == PROFILE_NONE || sample->metric != time)
			continue;
		profile_metric(profile, samples)->filtered_out++;
		cost.metric = samples;
		cost.value = 1;
		if (kept)
			profile_add_cost(profile, cost);
	}
	keep_rows(profile->markers, offsetof(struct marker, time), true, from, to);
	keep_rows(profile->readings, offsetof(struct reading, time), true, from, to);
	if (!profile->costs->len)
		profile_add_note(profile, "No sample is in the range %s. The last is at %.3f s.",
				 range, (double)last / 1e9);
	return true;
}

static char *program_of(const struct thread *thread)
{
	g_autofree char *path = g_strndup(thread->process, strcspn(thread->process, " "));
	return g_strdup(text_basename(path));
}

static bool thread_matches(const struct thread *thread, enum filter_kind kind, const char *pattern)
{
	guint64 id;
	if (g_ascii_string_to_unsigned(pattern, 10, 1, UINT32_MAX, &id, NULL) &&
	    id == (kind == FILTER_THREAD ? thread->tid : thread->pid))
		return true;
	if (kind == FILTER_THREAD)
		return g_pattern_match_simple(pattern, thread->name);
	g_autofree char *program = program_of(thread);
	return g_pattern_match_simple(pattern, thread->process) ||
	       g_pattern_match_simple(pattern, program);
}

static void keep_threads(struct filter *filter, enum filter_kind kind, struct profile *profile)
{
	uint32_t none = profile->threads->len;
	g_autofree bool *kept = g_new0(bool, none + 1);
	for (char **pattern = filter->patterns[kind]; *pattern; pattern++) {
		for (uint32_t i = 0; i < none; i++) {
			if (thread_matches(profile_thread(profile, i), kind, *pattern)) {
				kept[i] = true;
				g_hash_table_add(filter->matched, *pattern);
			}
		}
	}
	ARRAY_EACH(struct cost, cost, profile->costs)
		cost->value *= kept[MIN(cost->thread, none)];
	ARRAY_EACH(struct arc, arc, profile->arcs)
		arc->value *= kept[MIN(arc->thread, none)];
	ARRAY_EACH(struct sample, sample, profile->samples)
		sample->value *= kept[MIN(sample->thread, none)];
}

static void clear_set(void *data)
{
	struct call_set *set = data;
	g_free(set->callers);
	g_free(set->callees);
}

// The matching functions, or NULL.
static bool *find(struct matcher *matcher, uint32_t count, const char *pattern)
{
	g_autofree bool *found = g_new0(bool, count);
	return matcher_mark(matcher, pattern, found) ? g_steal_pointer(&found) : NULL;
}

// Names can hold slashes too, so every way to split CALLER/CALLEE is tried.
static void add_arc_sets(GArray *sets, struct matcher *matcher, uint32_t count, const char *pattern)
{
	for (const char *slash = strchr(pattern, '/'); slash; slash = strchr(slash + 1, '/')) {
		g_autofree char *caller = g_strndup(pattern, slash - pattern);
		struct call_set set = {find(matcher, count, caller),
				       find(matcher, count, slash + 1)};
		if (set.callers && set.callees)
			g_array_append_val(sets, set);
		else
			clear_set(&set);
	}
}

static bool has_call(const struct profile *profile, const GArray *sets)
{
	ARRAY_EACH(struct arc, arc, profile->arcs)
		if (select_hits(sets, profile_arc_caller(profile, arc), arc->callee))
			return true;
	for (uint32_t i = 0; i < profile->nodes->len; i++) {
		uint32_t parent = profile_node(profile, i)->parent;
		if (parent != PROFILE_NONE &&
		    select_hits(sets, profile_node_function(profile, parent),
				profile_node_function(profile, i)))
			return true;
	}
	return false;
}

static bool is_arc_filter(enum filter_kind kind)
{
	return kind == FILTER_KEEP_ARC || kind == FILTER_DROP_ARC;
}

// The calls that the patterns of one kind name. For functions, that is one set.
static GArray *find_sets(struct filter *filter, enum filter_kind kind,
			 const struct profile *profile)
{
	uint32_t count = profile->functions->len;
	g_autoptr(Matcher) matcher = matcher_new(profile);
	GArray *sets = ARRAY_NEW(struct call_set);
	g_array_set_clear_func(sets, clear_set);
	struct call_set functions = {NULL, is_arc_filter(kind) ? NULL : g_new0(bool, count + 1)};
	if (functions.callees)
		g_array_append_val(sets, functions);
	for (char **pattern = filter->patterns[kind]; *pattern; pattern++) {
		g_autoptr(GArray) own = ARRAY_NEW(struct call_set);
		if (!functions.callees)
			add_arc_sets(own, matcher, count, *pattern);
		if (functions.callees ? matcher_mark(matcher, *pattern, functions.callees)
				      : has_call(profile, own))
			g_hash_table_add(filter->matched, *pattern);
		g_array_append_vals(sets, own->data, own->len);
	}
	return sets;
}

static void apply_kind(struct filter *filter, enum filter_kind kind, struct profile **profile)
{
	if (kind == FILTER_THREAD || kind == FILTER_PROCESS) {
		keep_threads(filter, kind, *profile);
		return;
	}
	if (kind == FILTER_HIDE && (*profile)->stackless) {
		g_autoptr(Profile) arcs = *profile;
		*profile = profile_estimate_stacks(arcs, PROFILE_NONE);
		ARRAY_EACH(struct metric, metric, (*profile)->metrics)
			metric->kind = metric->total_kind;
	}
	g_autoptr(GArray) sets = find_sets(filter, kind, *profile);
	bool keep = kind == FILTER_FOCUS || kind == FILTER_KEEP_ARC;
	if (kind == FILTER_HIDE)
		reshape_hide(*profile, ARRAY_AT(struct call_set, sets, 0)->callees);
	else
		((*profile)->stackless ? select_arcs : select_stacks)(*profile, sets, keep);
}

// Adds each metric's sum, times `sign`, to what was filtered out.
static void account(struct profile *profile, int sign)
{
	for (uint32_t i = 0; i < profile->metrics->len; i++)
		profile_metric(profile, i)->filtered_out += sign * profile_sum(profile, i);
}

bool filter_apply(struct filter *filter, struct profile **profile, GError **error)
{
	bool any = filter->time || filter->inlines;
	for (int kind = 0; kind < FILTER_KINDS; kind++)
		any |= filter->patterns[kind] != NULL;
	if (!any)
		return true;
	if (!filter->matched)
		filter->matched = g_hash_table_new(NULL, NULL);
	g_array_set_size((*profile)->spreads, 0);
	account(*profile, 1);
	if (filter->time && !keep_time(*profile, filter->time, error))
		return false;
	if (filter->inlines && (*profile)->stackless)
		profile_add_note(*profile, "--inlines does nothing to a profile without stacks.");
	else if (filter->inlines)
		reshape_inlines(*profile);
	for (int kind = 0; kind < FILTER_KINDS; kind++)
		if (filter->patterns[kind])
			apply_kind(filter, kind, profile);
	remove_dropped(*profile);
	account(*profile, -1);
	return true;
}

static bool fail_thread(const struct profile *profile, enum filter_kind kind, const char *pattern,
			GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	ARRAY_EACH(struct thread, thread, profile->threads)
		g_ptr_array_add(names, kind == FILTER_THREAD ? g_strdup(thread->name)
							     : program_of(thread));
	g_autofree char *hint = text_suggest(pattern, names);
	const char *noun = filter_option(kind);
	if (*hint)
		return fail(error, ERROR_USAGE, "--%s: no %s matches '%s'%s", noun, noun, pattern,
			    hint);
	return fail(error, ERROR_USAGE,
		    "--%s: no %s matches '%s'; `fnprof report --by %s` lists them", noun, noun,
		    pattern, noun);
}

static bool fail_function(const struct profile *profile, enum filter_kind kind, const char *pattern,
			  GError **error)
{
	g_autofree char *option = g_strconcat("--", filter_option(kind), NULL);
	g_autoptr(Matcher) matcher = matcher_new(profile);
	if (!is_arc_filter(kind))
		return matcher_fail(matcher, option, pattern, error);
	if (!strchr(pattern, '/'))
		return fail(error, ERROR_USAGE, "%s: '%s' is not CALLER/CALLEE", option, pattern);
	g_auto(GStrv) ends = g_strsplit(pattern, "/", 0);
	for (int i = 0; g_strv_length(ends) == 2 && i < 2; i++) {
		g_autofree bool *found = find(matcher, profile->functions->len, ends[i]);
		if (!found)
			return matcher_fail(matcher, option, ends[i], error);
	}
	return fail(error, ERROR_USAGE,
		    "%s: no call in the profile matches '%s'; `fnprof report --callers FUNC` lists "
		    "a function's",
		    option, pattern);
}

bool filter_check(const struct filter *filter, const struct profile *profile, GError **error)
{
	for (int kind = 0; kind < FILTER_KINDS; kind++)
		for (char **pattern = filter->patterns[kind]; pattern && *pattern; pattern++)
			if (!g_hash_table_contains(filter->matched, *pattern))
				return (kind <= FILTER_PROCESS ? fail_thread : fail_function)(
					profile, kind, *pattern, error);
	return true;
}
