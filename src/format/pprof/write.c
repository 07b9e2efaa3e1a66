// Each message is compressed and written as soon as it is made, and the strings come last. An id
// is the index in our own table, plus 1.
#include "format/pprof/pprof.h"
#include "util/text.h"

#include <string.h>
#include <zlib.h>

enum {
	BLOCK_SIZE = 1 << 16
};

struct writer {
	const struct profile *profile;
	FILE *out;
	z_stream zip;
	GString *pending;	  // Not yet compressed.
	GString *message, *part;  // A top-level field, and one inside it.
	GHashTable *string_index; // By text.
	GPtrArray *strings;	  // Borrowed.
	GPtrArray *labels;	  // Each thread's, encoded.
	GArray *functions;	  // Of struct function_entry.
	struct intern function_index;
	bool *used_locations;
};

static void put_varint(GString *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		g_string_append_c(out, (char)(value | 0x80));
	g_string_append_c(out, (char)value);
}

static void put_number(GString *out, unsigned field, uint64_t value)
{
	if (!value)
		return;
	put_varint(out, field << 3 | WIRE_NUMBER);
	put_varint(out, value);
}

// Leaves `body` empty for the next use.
static void put_bytes(GString *out, unsigned field, GString *body)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, body->len);
	g_string_append_len(out, body->str, (gssize)body->len);
	g_string_truncate(body, 0);
}

static void put_string(struct writer *writer, GString *out, unsigned field, const char *text)
{
	void *index;
	if (!g_hash_table_lookup_extended(writer->string_index, text, NULL, &index)) {
		index = GUINT_TO_POINTER(writer->strings->len);
		g_hash_table_insert(writer->string_index, (char *)text, index);
		g_ptr_array_add(writer->strings, (char *)text);
	}
	put_number(out, field, GPOINTER_TO_UINT(index));
}

static void compress_pending(struct writer *writer, int flush)
{
	writer->zip.next_in = (Bytef *)writer->pending->str;
	writer->zip.avail_in = writer->pending->len;
	do {
		Bytef block[BLOCK_SIZE];
		writer->zip.next_out = block;
		writer->zip.avail_out = sizeof(block);
		deflate(&writer->zip, flush);
		fwrite(block, 1, sizeof(block) - writer->zip.avail_out, writer->out);
	} while (!writer->zip.avail_out);
	g_string_truncate(writer->pending, 0);
}

static void finish_message(struct writer *writer, enum profile_field field)
{
	put_bytes(writer->pending, field, writer->message);
	if (writer->pending->len >= BLOCK_SIZE)
		compress_pending(writer, Z_NO_FLUSH);
}

static const char *type_name(const struct metric *metric)
{
	return g_str_equal(metric->name, METRIC_TIME) ? PPROF_TIME : metric->name;
}

static void write_type(struct writer *writer, enum profile_field field, const struct metric *metric)
{
	put_string(writer, writer->message, TYPE_NAME, type_name(metric));
	put_string(writer, writer->message, TYPE_UNIT,
		   g_str_equal(metric->unit, UNIT_NANOSECONDS) ? PPROF_NANOSECONDS : metric->unit);
	finish_message(writer, field);
}

static void put_label(struct writer *writer, GString *out, const char *key, const char *text,
		      uint64_t number)
{
	if (!*text && !number)
		return;
	put_string(writer, writer->part, LABEL_KEY, key);
	put_string(writer, writer->part, LABEL_TEXT, text);
	put_number(writer->part, LABEL_NUMBER, number);
	put_bytes(out, SAMPLE_LABEL, writer->part);
}

static void encode_labels(struct writer *writer)
{
	ARRAY_EACH(struct thread, thread, writer->profile->threads) {
		GString *labels = g_string_new(NULL);
		put_label(writer, labels, LABEL_THREAD, thread->name, 0);
		put_label(writer, labels, LABEL_PROCESS, thread->process, 0);
		put_label(writer, labels, LABEL_TID, "", thread->tid);
		put_label(writer, labels, LABEL_PID, "", thread->pid);
		g_ptr_array_add(writer->labels, g_string_free_to_bytes(labels));
	}
}

// Adds the next frame of a sample, from the leaf outwards.
static void put_frame(struct writer *writer, uint32_t location)
{
	writer->used_locations[location] = true;
	put_varint(writer->part, location + UINT64_C(1));
}

// Clears `values`.
static void finish_sample(struct writer *writer, int64_t *values, uint32_t thread)
{
	put_bytes(writer->message, SAMPLE_LOCATION, writer->part);
	for (uint32_t i = 0; i < writer->profile->metrics->len; i++) {
		put_varint(writer->part, values[i]);
		values[i] = 0;
	}
	put_bytes(writer->message, SAMPLE_VALUE, writer->part);
	if (thread != PROFILE_NONE) {
		gsize size;
		const char *labels = g_bytes_get_data(writer->labels->pdata[thread], &size);
		g_string_append_len(writer->message, labels, (gssize)size);
	}
	finish_message(writer, PROFILE_SAMPLE);
}

static int by_stack(const void *a, const void *b)
{
	const struct cost *x = a, *y = b;
	return COMPARE(x->node, y->node) ?: COMPARE(x->site, y->site) ?: COMPARE(x->thread, y->thread);
}

static void write_samples(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	g_autofree int64_t *values = g_new0(int64_t, profile->metrics->len);
	g_autoptr(GArray) costs = g_array_copy(profile->costs);
	g_array_sort(costs, by_stack);
	ARRAY_EACH(struct cost, cost, costs) {
		values[cost->metric] += cost->value;
		if (cost + 1 != cost_end && by_stack(cost, cost + 1) == 0)
			continue;
		const struct node *node = profile_node(profile, cost->node);
		put_frame(writer, node->location);
		for (uint32_t site = cost->site; node->parent != PROFILE_NONE;
		     site = PROFILE_NONE) {
			node = profile_node(profile, node->parent);
			put_frame(writer, site == PROFILE_NONE ? node->location : site);
		}
		finish_sample(writer, values, cost->thread);
	}
}

// pprof gives each function one file, so a function has an entry for each file that its lines are
// in, as it does in the profiles that pprof's own symbolizer makes.
struct function_entry {
	const char *file;
	uint32_t function;
};

static uint64_t function_id(struct writer *writer, const struct location *place)
{
	const struct function *function = profile_function(writer->profile, place->function);
	struct function_entry entry = {*place->file ? place->file : function->file,
				       place->function};
	uint32_t count = writer->functions->len;
	uint32_t index = intern_add(&writer->function_index, writer->functions, &entry);
	if (index == count) {
		GString *out = writer->part;
		put_number(out, FUNCTION_ID, index + UINT64_C(1));
		put_string(writer, out, FUNCTION_NAME, function->name);
		put_string(writer, out, FUNCTION_SYMBOL, function->symbol);
		put_string(writer, out, FUNCTION_FILE, entry.file);
		put_number(out, FUNCTION_LINE, entry.file == function->file ? function->line : 0);
		put_bytes(writer->pending, PROFILE_FUNCTION, out);
	}
	return index + UINT64_C(1);
}

static void write_location(struct writer *writer, uint32_t location)
{
	const struct profile *profile = writer->profile;
	const struct location *place = profile_location(profile, location);
	put_number(writer->message, LOCATION_ID, location + UINT64_C(1));
	put_number(writer->message, LOCATION_ADDRESS, place->address);
	for (;; place = profile_location(profile, place->inlined_at)) {
		uint64_t function = function_id(writer, place);
		put_number(writer->part, LINE_FUNCTION, function);
		put_number(writer->part, LINE_NUMBER, place->line);
		put_bytes(writer->message, LOCATION_LINE, writer->part);
		if (place->inlined_at == PROFILE_NONE)
			break;
	}
	// PROFILE_NONE becomes 0, which is no mapping.
	put_number(writer->message, LOCATION_MAPPING,
		   profile_function(profile, place->function)->module + 1U);
	finish_message(writer, PROFILE_LOCATION);
}

// The first module that is neither a library nor the kernel's, or else 0.
static uint32_t find_program(const struct profile *profile)
{
	for (uint32_t i = 0; i < profile->modules->len; i++) {
		const char *name = text_basename(profile_module(profile, i)->path);
		if (*name != '[' && !g_str_has_suffix(name, ".so") && !strstr(name, ".so."))
			return i;
	}
	return 0;
}

// pprof takes the first for the program. The flags tell it not to look for names itself.
static void write_mappings(struct writer *writer)
{
	uint32_t count = writer->profile->modules->len, program = find_program(writer->profile);
	for (uint32_t written = 0; written < count; written++) {
		uint32_t i = (program + written) % count;
		const struct module *module = profile_module(writer->profile, i);
		put_number(writer->message, MAPPING_ID, i + UINT64_C(1));
		put_string(writer, writer->message, MAPPING_FILE, module->path);
		put_string(writer, writer->message, MAPPING_BUILD_ID, module->build_id);
		for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINES; flag++)
			put_number(writer->message, flag, true);
		finish_message(writer, PROFILE_MAPPING);
	}
}

// Servers file a profile under its period's type, so there always is one.
static void write_header(struct writer *writer, const struct metric *shown)
{
	const struct profile *profile = writer->profile;
	put_string(writer, writer->pending, PROFILE_DOC_URL, ""); // Makes it string 0.
	ARRAY_EACH(struct metric, metric, profile->metrics)
		write_type(writer, PROFILE_SAMPLE_TYPE, metric);
	put_string(writer, writer->pending, PROFILE_DEFAULT_TYPE, type_name(shown));
	write_type(writer, PROFILE_PERIOD_TYPE, profile_metric(profile, 0));
	uint32_t samples = profile_find_metric(profile, METRIC_SAMPLES);
	int64_t sum = 0, count = 0;
	ARRAY_EACH(struct cost, cost, profile->costs) {
		sum += cost->metric == 0 ? cost->value : 0;
		count += cost->metric == samples ? cost->value : 0;
	}
	put_number(writer->pending, PROFILE_PERIOD, count > 0 ? MAX(sum / count, 1) : 1);
	put_number(writer->pending, PROFILE_TIME, profile->start_time);
	put_number(writer->pending, PROFILE_DURATION, profile->duration);
	ARRAY_EACH(const char *, note, profile->notes)
		put_string(writer, writer->pending, PROFILE_COMMENT, *note);
}

// A protobuf string must be UTF-8, and some consumers check.
static void write_strings(struct writer *writer)
{
	for (uint32_t i = 0; i < writer->strings->len; i++) {
		g_autofree char *text = text_printable(writer->strings->pdata[i]);
		g_string_assign(writer->message, text);
		finish_message(writer, PROFILE_STRING);
	}
}

static bool pprof_write(const struct profile *profile, const struct write_options *options,
			FILE *out, GError **error)
{
	uint32_t shown = format_metric(profile, options, error);
	if (shown == PROFILE_NONE)
		return false;
	g_autoptr(GString) pending = g_string_new(NULL), message = g_string_new(NULL),
			   part = g_string_new(NULL);
	g_autoptr(GHashTable) string_index = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) strings = g_ptr_array_new();
	g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	g_autoptr(GArray) functions = ARRAY_NEW(struct function_entry);
	g_autofree bool *used = g_new0(bool, profile->locations->len);
	struct writer writer = {
		.profile = profile,
		.out = out,
		.pending = pending,
		.message = message,
		.part = part,
		.string_index = string_index,
		.strings = strings,
		.labels = labels,
		.functions = functions,
		.function_index = {sizeof(const char *) + sizeof(uint32_t)},
		.used_locations = used,
	};
	enum {
		GZIP_WINDOW = MAX_WBITS + 16
	};
	if (deflateInit2(&writer.zip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return fail(error, ERROR_SYSTEM, "no memory to compress with");
	write_header(&writer, profile_metric(profile, shown));
	encode_labels(&writer);
	write_samples(&writer);
	write_mappings(&writer);
	for (uint32_t i = 0; i < profile->locations->len; i++)
		if (used[i])
			write_location(&writer, i);
	write_strings(&writer);
	compress_pending(&writer, Z_FINISH);
	deflateEnd(&writer.zip);
	intern_reset(&writer.function_index);
	return true;
}

const struct format format_pprof = {
	.name = "pprof",
	.summary = "for Go's pprof, Pyroscope and Parca",
	.order = SNIFF_SHAPE,
	.binary = true,
	.needs_stacks = true,
	.sniff = pprof_sniff,
	.read = pprof_read,
	.write = pprof_write,
};
