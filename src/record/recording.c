#include "record/recording.h"

enum {
	THREAD_LIMIT = 1000,
	MOMENT_LIMIT = 8000,
	SAMPLE_NODE_LIMIT = 50000,
	LISTED_CHILDREN = 12,
};

// Costs that are summed as they come.
struct sums {
	GArray *costs;
	struct intern index;
};

struct links {
	uint32_t first_child, next_sibling;
};

// A node that is beyond the end of its parent's list.
struct unlisted {
	struct raw_node node;
	uint32_t index;
};

struct recording {
	GArray *nodes, *links, *unlisted, *threads;
	uint32_t first_root;
	struct intern unlisted_index, thread_index;
	uint32_t sample_nodes;

	struct sums sums;
	GArray *calls; // Of threads with a record of their own, whose keys do not repeat.
	int64_t overhead;
	struct sums taken; // By the cuts so far.

	GArray *moments;
	uint32_t stride; // One sample in this many becomes a moment.
	GRand *random;
};

static struct sums sums_new(void)
{
	return (struct sums){ARRAY_NEW(struct cost), {offsetof(struct cost, value)}};
}

static void sums_add(struct sums *sums, struct cost cost, int64_t value)
{
	cost.value = 0;
	uint32_t index = intern_add(&sums->index, sums->costs, &cost);
	ARRAY_AT(struct cost, sums->costs, index)->value += value;
}

static void sums_clear(struct sums *sums)
{
	g_array_unref(sums->costs);
	intern_reset(&sums->index);
}

struct recording *recording_new(void)
{
	struct recording *recording = g_new(struct recording, 1);
	*recording = (struct recording){
		.nodes = ARRAY_NEW(struct raw_node),
		.threads = ARRAY_NEW(struct raw_thread),
		.links = ARRAY_NEW(struct links),
		.unlisted = ARRAY_NEW(struct unlisted),
		.first_root = PROFILE_NONE,
		.unlisted_index = {sizeof(struct raw_node)},
		.thread_index = {sizeof(struct raw_thread)},
		.sums = sums_new(),
		.calls = ARRAY_NEW(struct cost),
		.taken = sums_new(),
		.moments = ARRAY_NEW(struct moment),
		.stride = 1,
		.random = g_rand_new_with_seed(1),
	};
	return recording;
}

void recording_free(struct recording *recording)
{
	g_array_unref(recording->nodes);
	g_array_unref(recording->threads);
	g_array_unref(recording->links);
	g_array_unref(recording->unlisted);
	intern_reset(&recording->unlisted_index);
	intern_reset(&recording->thread_index);
	sums_clear(&recording->sums);
	g_array_unref(recording->calls);
	sums_clear(&recording->taken);
	g_array_unref(recording->moments);
	g_rand_free(recording->random);
	g_free(recording);
}

uint32_t recording_node(struct recording *recording, struct raw_node node)
{
	// Children mostly come together, so a short list of them is in the cache where a table is
	// not.
	struct links *links = ARRAY_AT(struct links, recording->links, 0);
	uint32_t *link = node.parent == PROFILE_NONE ? &recording->first_root
						     : &links[node.parent].first_child;
	int seen = 0;
	for (; *link != PROFILE_NONE; link = &links[*link].next_sibling, seen++) {
		const struct raw_node *child = ARRAY_AT(struct raw_node, recording->nodes, *link);
		if (child->code == node.code && child->whole == node.whole)
			return *link;
	}
	uint32_t index = recording->nodes->len;
	if (seen < LISTED_CHILDREN) {
		*link = index;
	} else {
		uint32_t at = intern_add(&recording->unlisted_index, recording->unlisted,
					 &(struct unlisted){node, index});
		if (ARRAY_AT(struct unlisted, recording->unlisted, at)->index != index)
			return ARRAY_AT(struct unlisted, recording->unlisted, at)->index;
	}
	g_array_append_val(recording->nodes, node);
	g_array_append_vals(recording->links, &(struct links){PROFILE_NONE, PROFILE_NONE}, 1);
	return index;
}

uint32_t recording_node_count(const struct recording *recording)
{
	return recording->nodes->len;
}

bool recording_is_crowded(const struct recording *recording)
{
	return recording->sample_nodes > SAMPLE_NODE_LIMIT;
}

uint32_t recording_add_thread(struct recording *recording, struct raw_thread thread)
{
	if (recording->threads->len < THREAD_LIMIT)
		return g_array_append_val(recording->threads, thread)->len - 1;
	struct raw_thread others = {g_intern_static_string("[other threads]"), thread.process};
	return intern_add(&recording->thread_index, recording->threads, &others);
}

bool recording_keeps_name(const struct recording *recording, uint32_t thread)
{
	return MIN(thread, recording->threads->len) < THREAD_LIMIT;
}

void recording_rename_thread(struct recording *recording, uint32_t thread, const char *name)
{
	if (thread < THREAD_LIMIT)
		ARRAY_AT(struct raw_thread, recording->threads, thread)->name =
			g_intern_string(name);
}

// Keeps a random half of the moments, each of which then stands for twice as many.
static void thin(struct recording *recording)
{
	struct moment *kept = ARRAY_AT(struct moment, recording->moments, 0);
	ARRAY_EACH(struct moment, moment, recording->moments) {
		moment->stands_for *= 2;
		if (g_rand_boolean(recording->random))
			*kept++ = *moment;
	}
	g_array_set_size(recording->moments, kept - ARRAY_AT(struct moment, recording->moments, 0));
	recording->stride *= 2;
}

void recording_add_sample(struct recording *recording, struct moment sample, uint32_t new_nodes)
{
	for (uint32_t metric = 0; metric < RECORDED_CALLS; metric++)
		if (moment_value(&sample, metric))
			sums_add(&recording->sums,
				 (struct cost){sample.node, metric, sample.thread},
				 moment_value(&sample, metric));
	recording->sample_nodes += new_nodes;
	sample.stands_for = recording->stride;
	if (g_rand_int(recording->random) % recording->stride == 0)
		g_array_append_val(recording->moments, sample);
	if (recording->moments->len == MOMENT_LIMIT)
		thin(recording);
}

void recording_add_overhead(struct recording *recording, int64_t cpu)
{
	recording->overhead += cpu;
}

void recording_add_calls(struct recording *recording, const GArray *costs)
{
	if (costs->len && ARRAY_AT(struct cost, costs, 0)->thread < THREAD_LIMIT &&
	    recording->calls->len < 1 << 20) {
		g_array_append_vals(recording->calls, costs->data, costs->len);
		return;
	}
	ARRAY_EACH(const struct cost, cost, costs)
		sums_add(&recording->sums, *cost, cost->value);
}

// Takes over `costs`, and returns what they have beyond `taken`.
static GArray *subtract(GArray *costs, struct sums *taken)
{
	struct sums rest = sums_new();
	ARRAY_EACH(const struct cost, cost, costs)
		sums_add(&rest, *cost, cost->value);
	ARRAY_EACH(const struct cost, cost, taken->costs)
		sums_add(&rest, *cost, -cost->value);
	g_array_set_size(costs, 0);
	ARRAY_EACH(const struct cost, cost, rest.costs)
		if (cost->value > 0 ||
		    intern_find(&taken->index, taken->costs, cost) == INTERN_NONE)
			g_array_append_val(costs, *cost);
	sums_clear(&rest);
	return costs;
}

struct snapshot recording_snapshot(struct recording *recording, GArray *live, bool cut)
{
	g_array_append_vals(live, recording->calls->data, recording->calls->len);
	g_array_append_vals(live, recording->sums.costs->data, recording->sums.costs->len);
	struct snapshot snapshot = {
		.nodes = g_array_copy(recording->nodes),
		.threads = g_array_copy(recording->threads),
		.moments = g_array_copy(recording->moments),
		.costs = recording->taken.costs->len ? subtract(live, &recording->taken) : live,
		.overhead = recording->overhead,
	};
	if (cut) {
		ARRAY_EACH(const struct cost, cost, snapshot.costs)
			sums_add(&recording->taken, *cost, cost->value);
		g_array_set_size(recording->moments, 0);
		recording->stride = 1;
		recording->overhead = 0;
	}
	return snapshot;
}

void snapshot_clear(struct snapshot *snapshot)
{
	g_array_unref(snapshot->nodes);
	g_array_unref(snapshot->threads);
	g_array_unref(snapshot->moments);
	g_array_unref(snapshot->costs);
}
