// The function profile of the M5 and gem5 simulators: a table of samples by PC, and a tree of
// calling contexts in which each line lists its children before they are defined.
//
//     >>>PC data
//     entSys 1
//     >>>function data
//     0 top 0 0xa0
//     0xa0 entSys 1
#include "format/lines.h"
#include "format/stacks.h"
#include "profile/tally.h"
#include "util/text.h"

#include <inttypes.h>

#define PC_SECTION ">>>PC data"
#define TREE_SECTION ">>>function data"
#define ROOT_NAME "top"
// The table also has the samples from before the first call, and is exact inside a function.
#define METRIC_PC "pc-samples"

// A node that has been listed as a child.
struct child {
	uint64_t id;
	size_t line; // Where it was listed; 0 once it is defined.
	uint32_t parent;
};

struct reader {
	struct profile *profile;
	struct named_frames *frames;
	struct lines lines;
	GArray *children;
	struct intern index;
	bool has_root;
};

static bool take_count(struct span *line, uint64_t *count)
{
	return span_number(span_take_last_word(line), 10, count) && *count <= INT64_MAX;
}

static uint32_t add_node(struct reader *reader, uint32_t parent, struct span name)
{
	return named_frames_node(reader->frames, parent, span_size(name) ? name : SPAN("unknown"));
}

static void add_count(struct reader *reader, uint32_t node, const char *metric, uint64_t count)
{
	if (count)
		profile_add_cost(reader->profile,
				 (struct cost){node, profile_find_metric(reader->profile, metric),
					       PROFILE_NONE, PROFILE_NONE, (int64_t)count});
}

// Both line readers return what is wrong, or NULL.
static const char *read_pc_line(struct reader *reader, struct span line)
{
	uint64_t count;
	if (!take_count(&line, &count))
		return "not a name and a count";
	add_count(reader, add_node(reader, PROFILE_NONE, line), METRIC_PC, count);
	return NULL;
}

// The root is no function, so its children are the outermost frames.
static const char *read_tree_line(struct reader *reader, struct span line)
{
	uint64_t id, count;
	if (!span_number(span_take_word(&line), 0, &id))
		return "a node's id is not a number";
	struct span children = line;
	for (struct span rest = line; span_starts(span_take_last_word(&rest), "0x");)
		line = rest;
	children.start = line.end;
	if (!take_count(&line, &count))
		return "a node has no count";

	uint32_t node = PROFILE_NONE;
	if (reader->has_root) {
		uint32_t row = intern_find(&reader->index, reader->children, &id);
		struct child *child =
			row == INTERN_NONE ? NULL : ARRAY_AT(struct child, reader->children, row);
		if (!child || !child->line)
			return child ? "this node is defined twice"
				     : "no earlier node has this child";
		child->line = 0;
		node = add_node(reader, child->parent, line);
	}
	if (count)
		add_count(reader, reader->has_root ? node : add_node(reader, node, line),
			  METRIC_SAMPLES, count);
	reader->has_root = true;
	for (struct span word; span_size(word = span_take_word(&children));) {
		struct child child = {0, reader->lines.number, node};
		uint32_t known = reader->children->len;
		if (!span_number(word, 0, &child.id))
			return "a child's id is not a number";
		if (intern_add(&reader->index, reader->children, &child) != known)
			return "a child has been listed before";
	}
	return NULL;
}

static bool read_sections(struct reader *reader, GError **error)
{
	bool in_tree = false;
	for (struct span line; lines_next_filled(&reader->lines, &line);) {
		const char *problem = NULL;
		if (span_is(line, PC_SECTION) || span_is(line, TREE_SECTION))
			in_tree = span_is(line, TREE_SECTION);
		else if (span_starts(line, ">>>"))
			problem = "no such section is known";
		else
			problem =
				in_tree ? read_tree_line(reader, line) : read_pc_line(reader, line);
		if (problem)
			return lines_fail(&reader->lines, line, problem, error);
	}
	ARRAY_EACH(struct child, child, reader->children)
		if (child->line)
			return fail(error, ERROR_DAMAGED,
				    "line %zu: the child 0x%" PRIx64
				    " is never defined: is the file cut short?",
				    child->line, child->id);
	if (!reader->has_root)
		profile_add_note(reader->profile,
				 "The file has no context tree: use --metric " METRIC_PC ".");
	return true;
}

static bool m5_read(const struct input *input, const struct read_options *options G_GNUC_UNUSED,
		    struct profile *profile, GError **error)
{
	profile_add_metric(profile, METRIC_SAMPLES, UNIT_COUNT, METRIC_SAMPLED);
	profile_add_metric(profile, METRIC_PC, UNIT_COUNT, METRIC_SAMPLED);
	g_auto(NamedFrames) frames = named_frames_new(profile);
	g_autoptr(GArray) children = ARRAY_NEW(struct child);
	struct reader reader = {profile, &frames, lines_start(input), children, {sizeof(uint64_t)}};
	bool done = read_sections(&reader, error);
	intern_reset(&reader.index);
	return done;
}

static bool m5_sniff(const struct input *input)
{
	struct lines lines = lines_start(input);
	struct span line;
	return lines_next_filled(&lines, &line) &&
	       (span_is(line, PC_SECTION) || span_is(line, TREE_SECTION));
}

// Readers split lines at spaces.
static void put_name(FILE *out, const struct profile *profile, uint32_t function)
{
	g_autofree char *name = text_printable(profile_function(profile, function)->name);
	fputs(g_strdelimit(name, " ", '_'), out);
}

static int by_address(const void *left, const void *right, void *profile)
{
	return COMPARE(profile_function(profile, *(const uint32_t *)left)->address,
		       profile_function(profile, *(const uint32_t *)right)->address);
}

static void write_table(const struct profile *profile, uint32_t metric, FILE *out)
{
	g_autofree struct figures *figures = tally_functions(profile, metric);
	g_autoptr(GArray) sampled = ARRAY_NEW(uint32_t);
	for (uint32_t i = 0; i < profile->functions->len; i++)
		if (figures[i].self)
			g_array_append_val(sampled, i);
	g_array_sort_with_data(sampled, by_address, (void *)profile);
	fputs(PC_SECTION "\n", out);
	ARRAY_EACH(uint32_t, function, sampled) {
		put_name(out, profile, *function);
		fprintf(out, " %" PRId64 "\n", figures[*function].self);
	}
}

// A node's id is its row, plus 1.
static void put_children(FILE *out, const GArray *rows, uint32_t first, uint32_t end)
{
	for (uint32_t i = first; i < end; i += ARRAY_AT(struct stack_row, rows, i)->size)
		fprintf(out, "0x%x ", i + 1);
	fputc('\n', out);
}

static void write_tree(const struct profile *profile, uint32_t metric, FILE *out)
{
	g_autoptr(GArray) rows = stacks_by_name(profile, metric);
	fputs(TREE_SECTION "\n0 " ROOT_NAME " 0 ", out);
	put_children(out, rows, 0, rows->len);
	for (uint32_t i = 0; i < rows->len; i++) {
		const struct stack_row *row = ARRAY_AT(struct stack_row, rows, i);
		fprintf(out, "0x%x ", i + 1);
		put_name(out, profile, row->function);
		fprintf(out, " %" PRId64 " ", row->self);
		put_children(out, rows, i + 1, i + row->size);
	}
}

static bool m5_write(const struct profile *profile, const struct write_options *options, FILE *out,
		     GError **error)
{
	struct write_options chosen = *options;
	if (!chosen.metric && profile_find_metric(profile, METRIC_SAMPLES) != PROFILE_NONE)
		chosen.metric = METRIC_SAMPLES;
	uint32_t metric = format_positive_metric(profile, &chosen, error);
	if (metric == PROFILE_NONE)
		return false;
	uint32_t by_pc = profile_find_metric(profile, METRIC_PC);
	write_table(profile, by_pc == PROFILE_NONE ? metric : by_pc, out);
	write_tree(profile, metric, out);
	return true;
}

const struct format format_m5 = {
	.name = "m5",
	.summary = "the function profile of the M5 and gem5 simulators",
	.needs_stacks = true,
	.sniff = m5_sniff,
	.read = m5_read,
	.write = m5_write,
};
