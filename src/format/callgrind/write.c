#include "format/callgrind/callgrind.h"
#include "profile/stacks.h"
#include "report/units.h"
#include "util/text.h"

#include <inttypes.h>

// A cost line: a function's own costs at a place, or those of its calls from there.
struct entry {
	uint32_t function; // PROFILE_NONE for CALLGRIND_ROOT.
	uint32_t callee;   // PROFILE_NONE for self costs.
	const char *file;
	uint32_t line;
	// The fields above identify it.
	uint32_t first_value; // It has one for each metric, calls included.
};

struct writer {
	const struct profile *profile;
	FILE *out;
	uint32_t shown, calls; // Metrics. There may be none of calls.
	GArray *entries, *values;
	GArray *counted; // A copy of the entries that have calls, which are the first ones.
	struct intern index;
	struct intern arc_index;		 // Of `counted`, by function and callee alone.
	GHashTable *objects, *files, *functions; // Ids, by name.
};

static int64_t *values_of(const struct writer *writer, const struct entry *entry)
{
	return ARRAY_AT(int64_t, writer->values, entry->first_value);
}

static struct entry entry_at(const struct writer *writer, uint32_t location, uint32_t callee)
{
	struct entry entry = {PROFILE_NONE, callee, ""};
	if (location == PROFILE_NONE)
		return entry;
	const struct location *place = profile_real_location(writer->profile, location);
	entry.function = place->function;
	entry.line = place->line;
	entry.file = place->line && *place->file
			     ? place->file
			     : profile_function(writer->profile, place->function)->file;
	return entry;
}

static void add_value(struct writer *writer, struct entry entry, uint32_t metric, int64_t value)
{
	uint32_t row = intern_find(&writer->index, writer->entries, &entry);
	// Calls are added first. A cost on a line that has none joins those from another line.
	if (row == INTERN_NONE && entry.callee != PROFILE_NONE && metric != writer->calls)
		row = intern_find(&writer->arc_index, writer->counted, &entry);
	if (row == INTERN_NONE) {
		entry.first_value = writer->values->len;
		g_array_set_size(writer->values, entry.first_value + writer->profile->metrics->len);
		row = intern_add(&writer->index, writer->entries, &entry);
		if (metric == writer->calls)
			g_array_append_val(writer->counted, entry);
	}
	values_of(writer, ARRAY_AT(struct entry, writer->entries, row))[metric] += value;
}

static uint32_t caller_location(const struct profile *profile, uint32_t node)
{
	uint32_t parent = profile_node(profile, node)->parent;
	return parent == PROFILE_NONE ? PROFILE_NONE : profile_node(profile, parent)->location;
}

static void add_metric(struct writer *writer, uint32_t metric, const uint32_t *functions)
{
	const struct profile *profile = writer->profile;
	ARRAY_EACH(struct arc, arc, profile->arcs)
		if (arc->metric == metric)
			add_value(writer, entry_at(writer, arc->site, arc->callee), metric,
				  arc->value);
	ARRAY_EACH(struct cost, cost, profile->costs) {
		if (cost->metric != metric || !cost->value)
			continue;
		uint32_t site = cost->site != PROFILE_NONE ? cost->site
							   : caller_location(profile, cost->node);
		if (profile->call_detail == CALLS_BY_FUNCTION)
			site = PROFILE_NONE;
		struct entry entry =
			metric == writer->calls
				? entry_at(writer, site, functions[cost->node])
				: entry_at(writer, profile_node(profile, cost->node)->location,
					   PROFILE_NONE);
		add_value(writer, entry, metric, cost->value);
	}
	if (profile->stackless || metric == writer->calls)
		return;
	g_autofree bool *used = stacks_used(profile, metric);
	g_autofree int64_t *self = stacks_self(profile, metric);
	g_autofree int64_t *totals = stacks_totals(profile, self);
	g_autofree uint32_t *outermost =
		stacks_outermost(profile, used, functions, profile->functions->len);
	for (uint32_t i = 0; i < profile->nodes->len; i++)
		if (used[i])
			add_value(writer,
				  entry_at(writer, caller_location(profile, i), functions[i]),
				  metric, outermost[i] == i ? totals[i] : 0);
}

static void put_text(FILE *out, const char *before, const char *text)
{
	g_autofree char *printable = text_printable(text);
	fprintf(out, "%s%s\n", before, printable);
}

// Each name is spelled once, and is known by its id after that.
static void put_name(FILE *out, const char *key, GHashTable *ids, const char *name)
{
	name = *name ? name : CALLGRIND_UNKNOWN;
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(ids, name));
	if (id) {
		fprintf(out, "%s=(%u)\n", key, id);
		return;
	}
	id = g_hash_table_size(ids) + 1;
	g_hash_table_insert(ids, (char *)name, GUINT_TO_POINTER(id));
	fprintf(out, "%s=(%u)", key, id);
	put_text(out, " ", name);
}

static void put_function(struct writer *writer, uint32_t index, bool callee)
{
	struct function function = {CALLGRIND_ROOT, .file = ""};
	const char *object = "";
	if (index != PROFILE_NONE) {
		function = *profile_function(writer->profile, index);
		object = profile_module_path(writer->profile, index);
	}
	put_name(writer->out, callee ? "cob" : "ob", writer->objects, object);
	put_name(writer->out, callee ? "cfi" : "fl", writer->files, function.file);
	put_name(writer->out, callee ? "cfn" : "fn", writer->functions, function.name);
}

static bool is_uncounted(const struct writer *writer, const struct entry *entry)
{
	return entry->callee != PROFILE_NONE &&
	       (writer->calls == PROFILE_NONE || values_of(writer, entry)[writer->calls] <= 0);
}

// The chosen metric is the first column, which is the one that readers show.
static uint32_t column_metric(const struct writer *writer, uint32_t column)
{
	return column ? column - (column <= writer->shown) : writer->shown;
}

static void put_values(const struct writer *writer, const int64_t *values)
{
	for (uint32_t i = 0; i < writer->profile->metrics->len; i++)
		if (column_metric(writer, i) != writer->calls)
			fprintf(writer->out, " %" PRId64, values[column_metric(writer, i)]);
	fputc('\n', writer->out);
}

static void put_header(const struct writer *writer)
{
	const struct profile *profile = writer->profile;
	FILE *out = writer->out;
	fputs("# callgrind format\nversion: 1\ncreator: fnprof " FNPROF_VERSION "\n", out);
	if (*profile->command)
		put_text(out, "cmd: ", profile->command);
	ARRAY_EACH(const char *, note, profile->notes)
		put_text(out, "desc: Note: ", *note);
	size_t uncounted = 0;
	ARRAY_EACH(struct entry, entry, writer->entries)
		uncounted += is_uncounted(writer, entry);
	if (uncounted)
		fprintf(out,
			"desc: Calls: %zu call sites were not counted, and show 1 call each.\n",
			uncounted);
	fputs("positions: line\n", out);
	g_autoptr(GString) events = g_string_new(NULL);
	for (uint32_t i = 0; i < profile->metrics->len; i++) {
		if (column_metric(writer, i) == writer->calls)
			continue;
		const struct metric *metric = profile_metric(profile, column_metric(writer, i));
		g_autofree char *name = g_strdelimit(text_printable(metric->name), " :=", '_');
		g_autofree char *unit = text_printable(metric->unit);
		fprintf(out, "event: %s : %s %s (%s)\n", name, units_kind(metric->kind), name,
			unit);
		g_string_append_printf(events, " %s", name);
	}
	fprintf(out, "events:%s\n", events->str);
}

static int by_function(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return COMPARE(a->function + 1, b->function + 1) ?: strcmp(a->file, b->file) ?: COMPARE(a->line, b->line) ?: COMPARE(a->callee + 1, b->callee + 1);
}

static void put_body(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	const char *file = "";
	g_array_sort(writer->entries, by_function);
	for (uint32_t i = 0; i < writer->entries->len; i++) {
		const struct entry *entry = ARRAY_AT(struct entry, writer->entries, i);
		if (!i || entry->function != entry[-1].function) {
			fputc('\n', writer->out);
			put_function(writer, entry->function, false);
			file = entry->function == PROFILE_NONE
				       ? entry->file
				       : profile_function(profile, entry->function)->file;
		}
		if (entry->file != file)
			put_name(writer->out, "fi", writer->files, file = entry->file);
		const int64_t *values = values_of(writer, entry);
		if (entry->callee != PROFILE_NONE) {
			bool uncounted = is_uncounted(writer, entry);
			put_function(writer, entry->callee, true);
			fprintf(writer->out, "%scalls=%" PRId64 " %u\n",
				uncounted ? CALLGRIND_NOT_COUNTED "\n" : "",
				uncounted ? 1 : values[writer->calls],
				profile_function(profile, entry->callee)->line);
		}
		fprintf(writer->out, "%u", entry->line);
		put_values(writer, values);
	}
}

static bool callgrind_write(const struct profile *profile, const struct write_options *options,
			    FILE *out, GError **error)
{
	uint32_t shown = format_metric(profile, options, error);
	if (shown == PROFILE_NONE)
		return false;
	uint32_t calls = profile_find_metric(profile, METRIC_CALLS), count = profile->metrics->len;
	if (count == 1 && calls == 0)
		return fail(error, ERROR_USAGE, "callgrind's format needs a metric besides calls");
	g_autoptr(GArray) entries = ARRAY_NEW(struct entry), counted = ARRAY_NEW(struct entry),
			  values = ARRAY_NEW(int64_t);
	g_autoptr(GHashTable) objects = g_hash_table_new(g_str_hash, g_str_equal),
			      files = g_hash_table_new(g_str_hash, g_str_equal),
			      names = g_hash_table_new(g_str_hash, g_str_equal);
	struct writer writer = {
		.profile = profile,
		.out = out,
		.shown = shown,
		.calls = calls,
		.entries = entries,
		.counted = counted,
		.values = values,
		.index = {offsetof(struct entry, first_value)},
		.arc_index = {offsetof(struct entry, file)},
		.objects = objects,
		.files = files,
		.functions = names,
	};
	g_autofree uint32_t *functions = stacks_functions(profile);
	g_autofree int64_t *totals = g_new0(int64_t, count);
	if (calls != PROFILE_NONE)
		add_metric(&writer, calls, functions);
	for (uint32_t i = 0; i < count; i++) {
		if (i != calls)
			add_metric(&writer, i, functions);
		totals[i] = profile_sum(profile, i);
	}
	intern_reset(&writer.index);
	intern_reset(&writer.arc_index);

	put_header(&writer);
	fputs("summary:", out);
	put_values(&writer, totals);
	put_body(&writer);
	fputs("\ntotals:", out);
	put_values(&writer, totals);
	return true;
}

const struct format format_callgrind = {
	.name = "callgrind",
	.summary = "for KCachegrind and callgrind_annotate",
	.caveat = "The format cannot say \"not counted\", so any such arc shows 1 call.",
	.order = SNIFF_SHAPE,
	.sniff = callgrind_sniff,
	.read = callgrind_read,
	.write = callgrind_write,
};
