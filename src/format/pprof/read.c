// Fields come in any order and refer to each other, so the file is first indexed, and then read a
// kind at a time: strings, types, mappings, functions, locations, samples.
#include "format/lines.h"
#include "format/pprof/tree.h"
#include "format/pprof/wire.h"

#include <inttypes.h>

// Where a message or a string lies in the file, which is smaller than 4 GiB.
struct extent {
	uint32_t start, end;
};

// The messages of one kind, by id. Each element starts with its id.
struct id_table {
	GArray *rows;
	struct intern index;
};

struct mapping_row {
	uint64_t id, start, offset;
	uint32_t module;
};

struct function_row {
	uint64_t id;
	struct extent name, symbol, file;
	uint32_t line;
	uint32_t function; // In the module where it was last met. PROFILE_NONE before that.
	bool dropped;	   // It matches drop_frames.
};

struct location_row {
	uint64_t id;
	uint32_t location;
	// What drop_frames leaves of it: `location`, one that it is inlined into, or PROFILE_NONE.
	uint32_t kept;
};

struct value_type {
	uint32_t metric;
	int64_t scale;
};

struct reader {
	const struct input *input;
	const struct read_options *options;
	struct profile *profile;
	GArray *parts[PROFILE_STRING + 1]; // Of struct extent, by field number.
	struct numbers header;
	struct tree tree;
	struct id_table mappings, functions, locations;
	GArray *types;	       // Of struct value_type.
	GArray *items, *stack; // Of uint64_t, for the message at hand.
	GRegex *drop, *keep;
	GHashTable *other_labels;
	GString *scratch[3];
	uint32_t calls; // That metric, or PROFILE_NONE.
};

static struct cursor open_extent(const struct reader *reader, struct extent extent)
{
	return (struct cursor){reader->input->data, extent.end, extent.start};
}

static const char *extent_string(const struct reader *reader, struct extent extent, size_t slot)
{
	const char *text = (const char *)reader->input->data;
	return span_string((struct span){text + extent.start, text + extent.end},
			   reader->scratch[slot]);
}

static bool find_string(const struct reader *reader, uint64_t index, struct extent *extent,
			GError **error)
{
	const GArray *strings = reader->parts[PROFILE_STRING];
	if (index >= strings->len)
		return fail(error, ERROR_DAMAGED, "there is no string %" PRIu64, index);
	*extent = *ARRAY_AT(struct extent, strings, index);
	return true;
}

// The result is the profile's.
static const char *get_string(const struct reader *reader, uint64_t index, GError **error)
{
	struct extent extent = {0};
	if (!find_string(reader, index, &extent, error))
		return NULL;
	return profile_string(reader->profile, extent_string(reader, extent, 0));
}

static bool get_numbers(struct cursor in, struct numbers *numbers, GError **error)
{
	return wire_numbers(in, numbers) || fail(error, ERROR_DAMAGED, "a field is damaged");
}

static bool add_row(struct id_table *table, const void *row, GError **error)
{
	uint64_t id = *(const uint64_t *)row;
	uint32_t count = table->rows->len;
	if (id == count + UINT64_C(1) && !table->index.slots)
		g_array_append_vals(table->rows, row, 1);
	else if (!id || intern_add(&table->index, table->rows, row) != count)
		return fail(error, ERROR_DAMAGED, "the id %" PRIu64 " is zero or taken", id);
	return true;
}

// Ids nearly always count from 1, and then there is no index.
static void *find_row(struct id_table *table, uint64_t id, const char *kind, GError **error)
{
	uint64_t at = table->index.slots ? intern_find(&table->index, table->rows, &id) : id - 1;
	if (at < table->rows->len)
		return table->rows->data + at * g_array_get_element_size(table->rows);
	fail(error, ERROR_DAMAGED, "there is no %s %" PRIu64, kind, id);
	return NULL;
}

static int64_t nanoseconds_in(const char *unit)
{
	const char *const names[] = {PPROF_NANOSECONDS, "microseconds", "milliseconds", "seconds"};
	int64_t scale = 1;
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++, scale *= 1000)
		if (g_str_equal(unit, names[i]))
			return scale;
	return 0;
}

static bool read_type(struct reader *reader, struct cursor in, GError **error)
{
	struct numbers type;
	if (!get_numbers(in, &type, error))
		return false;
	const char *name = get_string(reader, type.of[TYPE_NAME], error);
	const char *unit = name ? get_string(reader, type.of[TYPE_UNIT], error) : NULL;
	if (!unit)
		return false;
	int64_t scale = nanoseconds_in(unit);
	if (scale && g_str_equal(name, PPROF_TIME))
		name = METRIC_TIME;
	g_autofree char *numbered = g_strdup_printf("%s#%u", name, reader->types->len + 1);
	if (!*name || profile_find_metric(reader->profile, name) != PROFILE_NONE)
		name = numbered;
	uint32_t metric = profile_add_metric(reader->profile, name, scale ? UNIT_NANOSECONDS : unit,
					     g_str_equal(name, METRIC_CALLS) ? METRIC_COUNTED
									     : METRIC_SAMPLED);
	if (metric != reader->types->len)
		return fail(error, ERROR_DAMAGED, "the name '%s' is taken", name);
	struct value_type row = {metric, scale ? scale : 1};
	g_array_append_val(reader->types, row);
	return true;
}

// pprof's default is the type that the file names, or else the last. Ours is the first.
static bool put_default_first(struct reader *reader, GError **error)
{
	const char *wanted = get_string(reader, reader->header.of[PROFILE_DEFAULT_TYPE], error);
	if (!wanted)
		return false;
	struct profile *profile = reader->profile;
	uint32_t chosen = profile_find_metric(profile, wanted);
	if (chosen == PROFILE_NONE && g_str_equal(wanted, PPROF_TIME))
		chosen = profile_find_metric(profile, METRIC_TIME);
	chosen = MIN(chosen, profile->metrics->len - 1);
	struct metric first = *profile_metric(profile, chosen);
	g_array_prepend_val(g_array_remove_index(profile->metrics, chosen), first);
	ARRAY_EACH(struct value_type, type, reader->types)
		type->metric = type->metric == chosen ? 0 : type->metric + (type->metric < chosen);
	reader->calls = profile_find_metric(profile, METRIC_CALLS);
	return true;
}

static bool read_mapping(struct reader *reader, struct cursor in, GError **error)
{
	struct numbers mapping;
	if (!get_numbers(in, &mapping, error))
		return false;
	const char *path = get_string(reader, mapping.of[MAPPING_FILE], error);
	const char *id = path ? get_string(reader, mapping.of[MAPPING_BUILD_ID], error) : NULL;
	if (!id)
		return false;
	if (!reader->mappings.rows->len)
		reader->profile->command = path;
	struct mapping_row row = {
		mapping.of[MAPPING_ID], mapping.of[MAPPING_START], mapping.of[MAPPING_OFFSET],
		*path ? profile_add_module(reader->profile, path, id) : PROFILE_NONE};
	return add_row(&reader->mappings, &row, error);
}

static bool compile_pattern(struct reader *reader, enum profile_field field, GRegex **regex,
			    GError **error)
{
	const char *pattern = get_string(reader, reader->header.of[field], error);
	if (!pattern || !*pattern)
		return pattern != NULL;
	g_autofree char *whole = g_strdup_printf("^(%s)$", pattern);
	*regex = g_regex_new(whole, G_REGEX_RAW, 0, error);
	return *regex != NULL;
}

// As in pprof, the patterns do not see a name's parameters.
static bool is_dropped(const struct reader *reader, const char *name)
{
	const char *end = name;
	while ((end = strchrnul(end, '('))[0] && (g_str_has_prefix(end, "(anonymous namespace)") ||
						  span_ends((struct span){name, end}, "operator")))
		end++;
	g_autofree char *bare = g_strndup(name, end - name);
	return g_regex_match(reader->drop, bare, 0, NULL) &&
	       !(reader->keep && g_regex_match(reader->keep, bare, 0, NULL));
}

static uint32_t line_number(uint64_t line)
{
	return line <= UINT32_MAX ? line : 0;
}

static bool read_function(struct reader *reader, struct cursor in, GError **error)
{
	struct numbers function;
	if (!get_numbers(in, &function, error))
		return false;
	struct function_row row = {function.of[FUNCTION_ID],
				   .line = line_number(function.of[FUNCTION_LINE]),
				   .function = PROFILE_NONE};
	if (!find_string(reader, function.of[FUNCTION_NAME], &row.name, error) ||
	    !find_string(reader, function.of[FUNCTION_SYMBOL], &row.symbol, error) ||
	    !find_string(reader, function.of[FUNCTION_FILE], &row.file, error))
		return false;
	row.dropped = reader->drop && is_dropped(reader, extent_string(reader, row.name, 0));
	return add_row(&reader->functions, &row, error);
}

static uint32_t function_in(struct reader *reader, struct function_row *row, uint32_t module)
{
	if (row->function != PROFILE_NONE &&
	    profile_function(reader->profile, row->function)->module == module)
		return row->function;
	struct function function = {
		extent_string(reader, row->name, 0), extent_string(reader, row->symbol, 1),
		extent_string(reader, row->file, 2), .module = module, .line = row->line};
	if (!*function.symbol)
		function.symbol = *function.name ? function.name : UNKNOWN_FRAME;
	if (!*function.name || reader->options->no_demangle ||
	    g_str_equal(function.name, function.symbol))
		row->function = format_add_function(reader->profile, function, reader->options);
	else
		row->function = profile_add_function(reader->profile, function);
	return row->function;
}

// A location with no lines was never symbolized. It is named as stripped code is.
static uint32_t unnamed_location(struct reader *reader, const struct mapping_row *mapping,
				 uint64_t address)
{
	GString *name = reader->scratch[0];
	if (mapping->module == PROFILE_NONE) {
		g_string_printf(name, "0x%" PRIx64, address);
	} else {
		g_autofree char *file =
			g_path_get_basename(profile_module(reader->profile, mapping->module)->path);
		g_string_printf(name, "%s+0x%" PRIx64, file,
				address - mapping->start + mapping->offset);
	}
	struct function function = {name->str, name->str, .module = mapping->module};
	return profile_function_location(reader->profile,
					 profile_add_function(reader->profile, function));
}

static bool read_location(struct reader *reader, struct cursor in, GError **error)
{
	struct numbers location;
	if (!get_numbers(in, &location, error))
		return false;
	const struct mapping_row none = {.module = PROFILE_NONE}, *mapping = &none;
	if (location.of[LOCATION_MAPPING])
		mapping = find_row(&reader->mappings, location.of[LOCATION_MAPPING], "mapping",
				   error);
	if (!mapping)
		return false;
	GArray *lines = g_array_set_size(reader->items, 0); // Pairs, innermost first.
	for (struct field field; wire_next(&in, &field);) {
		struct numbers line;
		if (field.number != LOCATION_LINE)
			continue;
		if (!get_numbers(field.body, &line, error))
			return false;
		g_array_append_vals(lines, &line.of[LINE_FUNCTION], 2);
	}

	struct location_row row = {location.of[LOCATION_ID], PROFILE_NONE, PROFILE_NONE};
	if (!lines->len)
		row.kept = row.location =
			unnamed_location(reader, mapping, location.of[LOCATION_ADDRESS]);
	for (uint32_t i = lines->len; i; i -= 2) {
		const uint64_t *line = ARRAY_AT(uint64_t, lines, i - 2);
		struct function_row *named =
			find_row(&reader->functions, line[0], "function", error);
		if (!named)
			return false;
		bool kept = row.kept == row.location && !named->dropped;
		uint32_t function = function_in(reader, named, mapping->module);
		row.location = profile_add_location(
			reader->profile,
			(struct location){profile_function(reader->profile, function)->file, 0,
					  function, line_number(line[1]), row.location});
		if (kept)
			row.kept = row.location;
	}
	return add_row(&reader->locations, &row, error);
}

static bool read_label(struct reader *reader, struct cursor in, struct thread *thread,
		       GError **error)
{
	struct numbers label;
	if (!get_numbers(in, &label, error))
		return false;
	const char *key = get_string(reader, label.of[LABEL_KEY], error);
	const char *text = key ? get_string(reader, label.of[LABEL_TEXT], error) : NULL;
	if (!text)
		return false;
	if (*text && g_str_equal(key, LABEL_THREAD))
		thread->name = text;
	else if (*text && g_str_equal(key, LABEL_PROCESS))
		thread->process = text;
	else if (!*text && g_str_equal(key, LABEL_TID))
		thread->tid = label.of[LABEL_NUMBER];
	else if (!*text && g_str_equal(key, LABEL_PID))
		thread->pid = label.of[LABEL_NUMBER];
	else
		g_hash_table_add(reader->other_labels, (char *)key);
	return true;
}

// Turns the ids in `reader->stack` into locations, and finds how many at the leaf's end are
// dropped. Frames that match drop_frames stay until one that does not has been passed.
static bool resolve_stack(struct reader *reader, uint32_t *dropped, GError **error)
{
	bool in_program = false;
	*dropped = 0;
	for (uint32_t i = reader->stack->len; i--;) {
		uint64_t *frame = ARRAY_AT(uint64_t, reader->stack, i);
		const struct location_row *row =
			find_row(&reader->locations, *frame, "location", error);
		if (!row)
			return false;
		*frame = row->kept == PROFILE_NONE ? row->location : row->kept;
		if (row->kept == row->location) {
			in_program = true;
		} else if (in_program) {
			*dropped = i + (row->kept == PROFILE_NONE);
			break;
		}
	}
	if (!reader->stack->len) {
		uint64_t unknown =
			format_add_placeholder(reader->profile, UNKNOWN_FRAME, PROFILE_NONE);
		g_array_append_val(reader->stack, unknown);
	}
	return true;
}

// Calls lie on whole functions, and the cost keeps the place of the call.
static void place_cost(struct reader *reader, uint32_t dropped, struct cost *cost)
{
	struct profile *profile = reader->profile;
	const uint64_t *stack = ARRAY_AT(uint64_t, reader->stack, dropped);
	uint32_t depth = reader->stack->len - dropped;
	cost->site = PROFILE_NONE;
	if (cost->metric != reader->calls) {
		cost->node = tree_add(&reader->tree, stack, depth);
		return;
	}
	g_autofree uint64_t *whole = g_new(uint64_t, depth);
	for (uint32_t i = 0; i < depth; i++)
		whole[i] = profile_function_location(
			profile, profile_real_location(profile, stack[i])->function);
	cost->node = tree_add(&reader->tree, whole, depth);
	profile_function(profile, profile_node_function(profile, cost->node))->flags |=
		FUNCTION_COUNTED;
	if (depth > 1)
		cost->site = stack[1];
}

static bool append_numbers(struct cursor in, GArray *list, GError **error)
{
	uint32_t count = list->len;
	g_array_set_size(list, count + cursor_left(&in));
	while (cursor_left(&in))
		*ARRAY_AT(uint64_t, list, count++) = cursor_uleb(&in);
	g_array_set_size(list, count);
	return !in.failed || fail(error, ERROR_DAMAGED, "a list of numbers is damaged");
}

static bool read_sample(struct reader *reader, struct cursor in, GError **error)
{
	GArray *values = g_array_set_size(reader->items, 0);
	g_array_set_size(reader->stack, 0);
	struct thread thread = {0};
	for (struct field field; wire_next(&in, &field);)
		if ((field.number == SAMPLE_LOCATION &&
		     !append_numbers(field.body, reader->stack, error)) ||
		    (field.number == SAMPLE_VALUE && !append_numbers(field.body, values, error)) ||
		    (field.number == SAMPLE_LABEL &&
		     !read_label(reader, field.body, &thread, error)))
			return false;
	if (in.failed)
		return fail(error, ERROR_DAMAGED, "a field is damaged");
	if (values->len != reader->types->len)
		return fail(error, ERROR_DAMAGED, "%u values for %u sample types", values->len,
			    reader->types->len);
	uint32_t dropped;
	if (!resolve_stack(reader, &dropped, error))
		return false;

	struct cost cost = {.node = PROFILE_NONE, .thread = PROFILE_NONE};
	if (thread.name || thread.process || thread.pid || thread.tid)
		cost.thread = profile_add_thread(reader->profile, thread);
	for (uint32_t i = 0; i < values->len; i++) {
		const struct value_type *type = ARRAY_AT(struct value_type, reader->types, i);
		if (__builtin_mul_overflow(*ARRAY_AT(int64_t, values, i), type->scale, &cost.value))
			return fail(error, ERROR_LIMIT, "too many nanoseconds for 63 bits");
		if (!cost.value)
			continue;
		bool moves = cost.node == PROFILE_NONE || cost.metric == reader->calls ||
			     type->metric == reader->calls;
		cost.metric = type->metric;
		if (moves)
			place_cost(reader, dropped, &cost);
		profile_add_cost(reader->profile, cost);
	}
	return true;
}

static bool read_each(struct reader *reader, enum profile_field field, const char *kind,
		      bool (*read)(struct reader *, struct cursor, GError **), GError **error)
{
	ARRAY_EACH(struct extent, extent, reader->parts[field]) {
		if (!read(reader, open_extent(reader, *extent), error)) {
			g_prefix_error(error, "the %s at byte %u: ", kind, extent->start);
			return false;
		}
	}
	return true;
}

static bool index_file(struct reader *reader, GError **error)
{
	struct cursor in = {reader->input->data, reader->input->size};
	for (struct field field; wire_next(&in, &field);) {
		struct extent extent = {field.body.pos, field.body.size};
		if (field.number <= PROFILE_STRING && field.type == WIRE_BYTES)
			g_array_append_val(reader->parts[field.number], extent);
		else if (field.number <= PROFILE_STRING)
			in.failed = true;
		else if (field.number < PROFILE_FIELDS)
			reader->header.of[field.number] = field.value;
	}
	if (in.failed)
		return fail(error, ERROR_DAMAGED,
			    "the pprof data is damaged or cut short at byte %zu", in.pos);
	uint32_t types = reader->parts[PROFILE_SAMPLE_TYPE]->len;
	if (!types)
		return fail(error, ERROR_DAMAGED, "the pprof data has no sample types");
	return format_check_metrics(types, error);
}

static bool read_file(struct reader *reader, GError **error)
{
	if (!index_file(reader, error) ||
	    !read_each(reader, PROFILE_SAMPLE_TYPE, "sample type", read_type, error) ||
	    !put_default_first(reader, error) ||
	    !compile_pattern(reader, PROFILE_DROP_FRAMES, &reader->drop, error) ||
	    !compile_pattern(reader, PROFILE_KEEP_FRAMES, &reader->keep, error) ||
	    !read_each(reader, PROFILE_MAPPING, "mapping", read_mapping, error) ||
	    !read_each(reader, PROFILE_FUNCTION, "function", read_function, error) ||
	    !read_each(reader, PROFILE_LOCATION, "location", read_location, error) ||
	    !read_each(reader, PROFILE_SAMPLE, "sample", read_sample, error))
		return false;
	reader->profile->start_time = MAX((int64_t)reader->header.of[PROFILE_TIME], 0);
	reader->profile->duration = MAX((int64_t)reader->header.of[PROFILE_DURATION], 0);
	if (g_hash_table_size(reader->other_labels)) {
		g_autofree void **keys = g_hash_table_get_keys_as_array(reader->other_labels, NULL);
		g_autofree char *list = g_strjoinv(", ", (char **)keys);
		profile_add_note(reader->profile, "Samples are summed over their labels: %s.",
				 list);
	}
	return true;
}

bool pprof_read(const struct input *input, const struct read_options *options,
		struct profile *profile, GError **error)
{
	struct reader reader = {
		input,
		options,
		profile,
		.tree = tree_new(profile),
		.mappings = {ARRAY_NEW(struct mapping_row), {sizeof(uint64_t)}},
		.functions = {ARRAY_NEW(struct function_row), {sizeof(uint64_t)}},
		.locations = {ARRAY_NEW(struct location_row), {sizeof(uint64_t)}},
		.types = ARRAY_NEW(struct value_type),
		.items = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		.stack = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		.other_labels = g_hash_table_new(g_str_hash, g_str_equal),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(reader.parts); i++)
		reader.parts[i] = ARRAY_NEW(struct extent);
	for (size_t i = 0; i < G_N_ELEMENTS(reader.scratch); i++)
		reader.scratch[i] = g_string_new(NULL);

	bool done = read_file(&reader, error);

	for (size_t i = 0; i < G_N_ELEMENTS(reader.parts); i++)
		g_array_unref(reader.parts[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(reader.scratch); i++)
		g_string_free(reader.scratch[i], TRUE);
	struct id_table *tables[] = {&reader.mappings, &reader.functions, &reader.locations};
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		g_array_unref(tables[i]->rows);
		intern_reset(&tables[i]->index);
	}
	tree_clear(&reader.tree);
	g_array_unref(reader.types);
	g_array_unref(reader.items);
	g_array_unref(reader.stack);
	g_hash_table_unref(reader.other_labels);
	g_clear_pointer(&reader.drop, g_regex_unref);
	g_clear_pointer(&reader.keep, g_regex_unref);
	return done;
}

// There is no signature. The first fields must be a Profile's, and since "\n" is also the key of a
// sample type, some byte must be one that text does not have.
bool pprof_sniff(const struct input *input)
{
	struct cursor in = {input->data, input->size};
	struct field field;
	int seen = 0;
	for (; seen < 3 && wire_next(&in, &field); seen++)
		if (field.number >= PROFILE_FIELDS ||
		    (field.number <= PROFILE_STRING && field.type != WIRE_BYTES))
			return false;
	for (size_t i = 0; seen >= 2 && i < MIN(input->size, 4096); i++)
		if (input->data[i] < '\t')
			return true;
	return false;
}
