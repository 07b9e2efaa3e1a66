// gem5's function trace: a line each time the PC moves into another symbol, with the ticks spent
// there. Calls and returns look alike, so it gives exact self times and nothing else.
//
//      (0)
//     0: _start (5500)
//     5500: main
#include "format/lines.h"

#include <inttypes.h>

// Takes `(ticks)` off the end of the line.
static bool take_duration(struct span *line, uint64_t *ticks)
{
	struct span rest = *line, word = span_take_last_word(&rest);
	if (!span_take(&word, "(") || !span_ends(word, ")") ||
	    !span_number((struct span){word.start, word.end - 1}, 10, ticks))
		return false;
	*line = rest;
	return true;
}

static bool take_tick(struct span *line, uint64_t *tick)
{
	struct span word = span_take_word(line);
	return span_ends(word, ":") &&
	       span_number((struct span){word.start, word.end - 1}, 10, tick);
}

// The opening line's ticks passed before the trace began.
static bool first_entry(struct lines *lines, struct span *line)
{
	if (!lines_next_filled(lines, line))
		return false;
	struct span rest = *line;
	uint64_t ticks;
	return !take_duration(&rest, &ticks) || span_size(rest) || lines_next_filled(lines, line);
}

static bool ftrace_read(const struct input *input, const struct read_options *options G_GNUC_UNUSED,
			struct profile *profile, GError **error)
{
	uint32_t metric = profile_add_metric(profile, "ticks", UNIT_COUNT, METRIC_TIMED);
	profile->stackless = true;
	g_auto(NamedFrames) frames = named_frames_new(profile);
	struct lines lines = lines_start(input);
	struct span line;
	for (bool more = first_entry(&lines, &line); more;
	     more = lines_next_filled(&lines, &line)) {
		struct span name = line;
		uint64_t tick, ticks;
		bool last = !span_size(span_trim(lines.rest));
		bool entered = take_tick(&name, &tick), left = take_duration(&name, &ticks);
		if (!entered || (!left && !last))
			return lines_fail(&lines, line, "not 'TICK: FUNCTION (TICKS)'", error);
		if (!left) {
			profile_add_note(profile,
					 "The trace ends in %.*s, whose time from tick %" PRIu64
					 " on is not known.",
					 (int)span_size(name), name.start, tick);
			break;
		}
		// Each function has one node, and one cost with the same index.
		uint32_t node = named_frames_node(&frames, PROFILE_NONE, name);
		if (node == profile->costs->len)
			profile_add_cost(profile,
					 (struct cost){node, metric, PROFILE_NONE, PROFILE_NONE});
		int64_t *sum = &ARRAY_AT(struct cost, profile->costs, node)->value;
		if (__builtin_add_overflow(*sum, ticks, sum))
			return lines_fail(&lines, line,
					  "the ticks add up to more than 63 bits hold", error);
	}
	return true;
}

static bool ftrace_sniff(const struct input *input)
{
	struct lines lines = lines_start(input);
	struct span line;
	uint64_t ticks;
	if (!lines_next_filled(&lines, &line) || !take_duration(&line, &ticks))
		return false;
	return (span_size(line) || lines_next_filled(&lines, &line)) && take_tick(&line, &ticks);
}

const struct format format_ftrace = {
	.name = "ftrace",
	.summary = "gem5's function trace",
	.order = SNIFF_SHAPE,
	.sniff = ftrace_sniff,
	.read = ftrace_read,
};
