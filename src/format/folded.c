// Folded stacks: `main;parse;read_token 42`, a stack and its self weight on each line.
#include "format/lines.h"
#include "format/stacks.h"
#include "util/text.h"

#include <inttypes.h>

enum {
	DECIMALS_LIMIT = 9
};

struct weight {
	bool negative;
	struct span whole, fraction; // Digits. The fraction has no zeros at its end.
};

// What must be known of the whole file before any line can be read.
struct layout {
	unsigned decimals;
	bool differential; // Each line has two weights.
};

static struct span take_digits(struct span *text)
{
	const char *start = text->start;
	while (text->start < text->end && g_ascii_isdigit(*text->start))
		text->start++;
	return (struct span){start, text->start};
}

// Takes a weight off the end of the line, if a stack comes before it.
static bool take_weight(struct span *line, struct weight *weight)
{
	struct span word = span_take_last_word(line);
	weight->negative = span_take(&word, "-");
	weight->whole = take_digits(&word);
	span_take(&word, ".");
	weight->fraction = take_digits(&word);
	while (span_ends(weight->fraction, "0"))
		weight->fraction.end--;
	return span_size(*line) && span_size(weight->whole) && !span_size(word);
}

// The weight times ten to the power of `decimals`, rounded.
static bool scale_weight(struct weight weight, unsigned decimals, int64_t *value)
{
	uint64_t number;
	if (!span_number(weight.whole, 10, &number))
		return false;
	size_t digits = span_size(weight.fraction);
	for (unsigned i = 0; i < decimals; i++) {
		if (number > INT64_MAX / 10)
			return false;
		number = number * 10 + (i < digits ? weight.fraction.start[i] - '0' : 0);
	}
	number += digits > decimals && weight.fraction.start[decimals] >= '5';
	if (number > INT64_MAX)
		return false;
	*value = weight.negative ? -(int64_t)number : (int64_t)number;
	return true;
}

// A frame's name may start with `#` or `//`, but not with those and a space.
static bool is_comment(struct span line)
{
	struct weight weight;
	return (span_take(&line, "#") || span_take(&line, "//")) &&
	       (span_starts(line, " ") || !take_weight(&line, &weight));
}

static bool next_stack(struct lines *lines, struct span *line)
{
	while (lines_next_filled(lines, line))
		if (!is_comment(*line))
			return true;
	return false;
}

static bool survey(const struct input *input, struct layout *layout, GError **error)
{
	size_t stacks = 0, pairs = 0, decimals = 0, first_decimals = 0;
	struct lines lines = lines_start(input);
	for (struct span line; next_stack(&lines, &line); stacks++) {
		struct span rest = line;
		struct weight weight;
		if (!take_weight(&rest, &weight))
			return lines_fail(&lines, line, "not a stack followed by a weight", error);
		decimals = MAX(decimals, span_size(weight.fraction));
		if (pairs == stacks && take_weight(&rest, &weight)) {
			pairs++;
			first_decimals = MAX(first_decimals, span_size(weight.fraction));
		}
	}
	layout->differential = pairs == stacks && stacks > 1;
	if (layout->differential)
		decimals = MAX(decimals, first_decimals);
	layout->decimals = MIN(decimals, DECIMALS_LIMIT);
	return true;
}

static void add_metrics(struct profile *profile, struct layout layout)
{
	g_autofree char *unit = g_strdup_printf("1e-%u", layout.decimals);
	if (layout.decimals)
		profile_add_note(profile,
				 "The weights have fractions, and are kept in units of %s.", unit);
	profile_add_metric(profile, layout.differential ? "after" : METRIC_SAMPLES,
			   layout.decimals ? unit : UNIT_COUNT, METRIC_SAMPLED);
	if (!layout.differential)
		return;
	profile_add_metric(profile, "before", profile_metric(profile, 0)->unit, METRIC_SAMPLED);
	profile_add_note(profile, "Every line ends in two numbers, which were read as the metrics "
				  "'before' and 'after'.");
}

// The stack of the line before. Files are usually sorted, so most of it is met again.
struct trail {
	struct span text;
	GArray *steps; // Of struct step.
};

struct step {
	size_t end; // Where the frame's name ends in the text.
	uint32_t node;
};

static uint32_t add_stack(struct named_frames *frames, struct trail *trail, struct span stack)
{
	uint32_t node = PROFILE_NONE, kept = 0;
	size_t at = 0, size = span_size(stack);
	ARRAY_EACH(struct step, step, trail->steps) {
		if (step->end > size || (step->end < size && stack.start[step->end] != ';') ||
		    memcmp(stack.start + at, trail->text.start + at, step->end - at) != 0)
			break;
		at = step->end + 1;
		node = step->node;
		kept++;
	}
	g_array_set_size(trail->steps, kept);
	trail->text = stack;
	while (at <= size) {
		const char *end = memchr(stack.start + at, ';', size - at) ?: stack.end;
		node = named_frames_node(frames, node, (struct span){stack.start + at, end});
		struct step step = {end - stack.start, node};
		g_array_append_val(trail->steps, step);
		at = step.end + 1;
	}
	return node;
}

static bool folded_read(const struct input *input, const struct read_options *options G_GNUC_UNUSED,
			struct profile *profile, GError **error)
{
	struct layout layout = {0};
	if (!survey(input, &layout, error))
		return false;
	add_metrics(profile, layout);

	g_auto(NamedFrames) frames = named_frames_new(profile);
	g_autoptr(GArray) steps = ARRAY_NEW(struct step);
	struct trail trail = {SPAN(""), steps};
	uint32_t columns = 1 + layout.differential;
	struct lines lines = lines_start(input);
	for (struct span line; next_stack(&lines, &line);) {
		struct span stack = line;
		int64_t values[2];
		for (uint32_t i = 0; i < columns; i++) {
			struct weight weight;
			take_weight(&stack, &weight);
			if (!scale_weight(weight, layout.decimals, &values[i]))
				return lines_fail(&lines, line, "the weight is too large", error);
		}
		uint32_t node = add_stack(&frames, &trail, stack);
		for (uint32_t i = 0; i < columns; i++)
			profile_add_cost(profile, (struct cost){node, i, PROFILE_NONE, PROFILE_NONE,
								values[i]});
	}
	return true;
}

static bool folded_sniff(const struct input *input)
{
	struct lines lines = lines_start(input);
	struct span line;
	struct weight weight;
	return next_stack(&lines, &line) && take_weight(&line, &weight);
}

static bool folded_write(const struct profile *profile, const struct write_options *options,
			 FILE *out, GError **error)
{
	uint32_t metric = format_metric(profile, options, error);
	if (metric == PROFILE_NONE)
		return false;
	g_autoptr(GArray) rows = stacks_by_name(profile, metric);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_set_size(names, (int)profile->functions->len);
	g_autofree size_t *starts = g_new0(size_t, rows->len + 1); // Of each depth's frame.
	g_autoptr(GString) line = g_string_new(NULL);
	ARRAY_EACH(struct stack_row, row, rows) {
		void **name = &names->pdata[row->function];
		if (!*name)
			*name = g_strdelimit(
				text_printable(profile_function(profile, row->function)->name), ";",
				':');
		g_string_truncate(line, starts[row->depth]);
		if (row->depth)
			g_string_append_c(line, ';');
		starts[row->depth + 1] = g_string_append(line, *name)->len;
		if (row->self) {
			fwrite(line->str, 1, line->len, out);
			fprintf(out, " %" PRId64 "\n", row->self);
		}
	}
	return true;
}

const struct format format_folded = {
	.name = "folded",
	.summary = "one stack per line, for flame graph tools",
	.order = SNIFF_LAST,
	.needs_stacks = true,
	.sniff = folded_sniff,
	.read = folded_read,
	.write = folded_write,
};
