// fnprof's own file. docs/file-format.md describes it.
//
// The tables are stored a column at a time, which compresses far better than rows. One schema
// drives the writer, the reader and the reader's checks.
#include "format/format.h"
#include "util/cursor.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#define MAGIC  \
	"\x89" \
	"FNPROF\n"
enum {
	MAGIC_SIZE = 8,
	VERSION = 1,
};
#define BODY_LIMIT (UINT64_C(4) << 30)

enum column_type {
	STRING,
	WIDE,	  // 64 bits.
	NUMBER,	  // 32 bits.
	KIND,	  // An enum metric_kind.
	INDEX,	  // Into the table `target`.
	OPTIONAL, // The same, or PROFILE_NONE.
	EARLIER,  // An earlier row of the same table, or PROFILE_NONE.
};

struct column {
	enum column_type type;
	size_t offset;
	size_t target; // The table's offset in struct profile.
	bool delta;    // Stored as the difference from the row before.
};

struct table {
	const char *name;
	size_t offset, width;
	const struct column *columns;
};

#define AT(table) offsetof(struct profile, table)
#define TABLE(name, ...)                                                               \
	{                                                                              \
#name, AT(name), G_N_ELEMENTS(((const struct column[]){__VA_ARGS__})), \
			(const struct column[])                                        \
		{                                                                      \
			__VA_ARGS__                                                    \
		}                                                                      \
	}
#define FIELD(type, field) offsetof(struct type, field)

static const struct table tables[] = {
	TABLE(metrics, {STRING, FIELD(metric, name)}, {STRING, FIELD(metric, unit)},
	      {KIND, FIELD(metric, kind)}, {KIND, FIELD(metric, total_kind)}),
	TABLE(modules, {STRING, FIELD(module, path)}, {STRING, FIELD(module, build_id)}),
	TABLE(functions, {STRING, FIELD(function, name)}, {STRING, FIELD(function, symbol)},
	      {STRING, FIELD(function, file)}, {WIDE, FIELD(function, address), .delta = true},
	      {OPTIONAL, FIELD(function, module), AT(modules)}, {NUMBER, FIELD(function, line)},
	      {NUMBER, FIELD(function, size)}, {NUMBER, FIELD(function, flags)},
	      {STRING, FIELD(function, uncounted)}),
	TABLE(locations, {STRING, FIELD(location, file)},
	      {WIDE, FIELD(location, address), .delta = true},
	      {INDEX, FIELD(location, function), AT(functions), true},
	      {NUMBER, FIELD(location, line)}, {EARLIER, FIELD(location, inlined_at)}),
	TABLE(nodes, {EARLIER, FIELD(node, parent)}, {INDEX, FIELD(node, location), AT(locations)}),
	TABLE(threads, {STRING, FIELD(thread, name)}, {STRING, FIELD(thread, process)},
	      {NUMBER, FIELD(thread, pid), .delta = true},
	      {NUMBER, FIELD(thread, tid), .delta = true}),
	TABLE(costs, {INDEX, FIELD(cost, node), AT(nodes), true},
	      {INDEX, FIELD(cost, metric), AT(metrics)},
	      {OPTIONAL, FIELD(cost, thread), AT(threads), true},
	      {OPTIONAL, FIELD(cost, site), AT(locations)}, {WIDE, FIELD(cost, value)}),
	TABLE(arcs, {OPTIONAL, FIELD(arc, site), AT(locations), true},
	      {INDEX, FIELD(arc, callee), AT(functions)}, {INDEX, FIELD(arc, metric), AT(metrics)},
	      {OPTIONAL, FIELD(arc, thread), AT(threads), true}, {WIDE, FIELD(arc, value)}),
	TABLE(samples, {WIDE, FIELD(sample, time), .delta = true}, {WIDE, FIELD(sample, value)},
	      {INDEX, FIELD(sample, node), AT(nodes)}, {INDEX, FIELD(sample, metric), AT(metrics)},
	      {OPTIONAL, FIELD(sample, thread), AT(threads), true}),
	TABLE(markers, {WIDE, FIELD(marker, time), .delta = true}, {STRING, FIELD(marker, text)}),
	TABLE(readings, {WIDE, FIELD(reading, time), .delta = true},
	      {STRING, FIELD(reading, variable)}, {STRING, FIELD(reading, value)}),
	TABLE(notes, {STRING, 0}),
	TABLE(spreads, {OPTIONAL, FIELD(spread, function), AT(functions), true},
	      {INDEX, FIELD(spread, metric), AT(metrics)}, {WIDE, FIELD(spread, least_self)},
	      {WIDE, FIELD(spread, most_self)}, {WIDE, FIELD(spread, least_total)},
	      {WIDE, FIELD(spread, most_total)}),
};

static GArray *table_at(const struct profile *profile, size_t offset)
{
	return G_STRUCT_MEMBER(GArray *, profile, offset);
}

struct writer {
	GString *strings, *numbers;
	GHashTable *string_ids; // By pointer, as the strings are interned.
};

static void put_number(GString *out, uint64_t value)
{
	uint64_t zigzag = value << 1 ^ (uint64_t)((int64_t)value >> 63);
	for (; zigzag >= 0x80; zigzag >>= 7)
		g_string_append_c(out, (char)(zigzag | 0x80));
	g_string_append_c(out, (char)zigzag);
}

static uint64_t string_id(struct writer *writer, const char *text)
{
	gpointer id;
	if (!g_hash_table_lookup_extended(writer->string_ids, text, NULL, &id)) {
		id = GUINT_TO_POINTER(g_hash_table_size(writer->string_ids));
		g_hash_table_insert(writer->string_ids, (gpointer)text, id);
		g_string_append_len(writer->strings, text, (gssize)strlen(text) + 1);
	}
	return GPOINTER_TO_UINT(id);
}

static uint64_t encode_field(struct writer *writer, enum column_type type, const void *field,
			     uint32_t row)
{
	switch (type) {
	case STRING:
		return string_id(writer, *(const char *const *)field);
	case WIDE:
		return *(const uint64_t *)field;
	case OPTIONAL:
		return (uint32_t)(*(const uint32_t *)field + 1);
	case EARLIER:
		return *(const uint32_t *)field == PROFILE_NONE ? 0
								: row - *(const uint32_t *)field;
	default:
		return *(const uint32_t *)field;
	}
}

static void write_table(struct writer *writer, const struct table *table, GArray *rows)
{
	size_t stride = g_array_get_element_size(rows);
	put_number(writer->numbers, rows->len);
	for (const struct column *column = table->columns; column < table->columns + table->width;
	     column++) {
		uint64_t previous = 0;
		for (uint32_t row = 0; row < rows->len; row++) {
			uint64_t value =
				encode_field(writer, column->type,
					     rows->data + row * stride + column->offset, row);
			put_number(writer->numbers, value - previous);
			previous = column->delta ? value : 0;
		}
	}
}

static GString *encode_body(const struct profile *profile)
{
	g_autoptr(GHashTable) string_ids = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) strings = g_string_new(NULL);
	g_autoptr(GString) numbers = g_string_new(NULL);
	struct writer writer = {strings, numbers, string_ids};
	put_number(numbers, string_id(&writer, profile->command));
	put_number(numbers, string_id(&writer, profile->host));
	put_number(numbers, profile->stackless);
	put_number(numbers, profile->start_time);
	put_number(numbers, profile->duration);
	put_number(numbers, profile->overhead);
	put_number(numbers, profile->runs);
	put_number(numbers, profile->call_detail);
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		write_table(&writer, &tables[i], table_at(profile, tables[i].offset));

	GString *body = g_string_sized_new(strings->len + numbers->len + 10);
	put_number(body, g_hash_table_size(string_ids));
	g_string_append_len(body, strings->str, (gssize)strings->len);
	return g_string_append_len(body, numbers->str, (gssize)numbers->len);
}

static bool fnprof_write(const struct profile *profile,
			 const struct write_options *options G_GNUC_UNUSED, FILE *out,
			 GError **error)
{
	g_autoptr(GString) body = encode_body(profile);
	if (body->len > BODY_LIMIT)
		return fail(error, ERROR_LIMIT, "the profile is over the format's limit of 4 GiB");
	size_t room = ZSTD_compressBound(body->len);
	g_autofree uint8_t *packed = g_malloc(room);
	size_t size = ZSTD_compress(packed, room, body->str, body->len, 1);
	if (ZSTD_isError(size))
		return fail(error, ERROR_SYSTEM, "cannot compress: %s", ZSTD_getErrorName(size));
	uint32_t words[] = {GUINT32_TO_LE(VERSION), GUINT32_TO_LE(crc32_z(0, packed, size))};
	uint64_t length = GUINT64_TO_LE(size);
	fwrite(MAGIC, 1, MAGIC_SIZE, out);
	fwrite(words, 1, sizeof(words), out);
	fwrite(&length, 1, sizeof(length), out);
	fwrite(packed, 1, size, out);
	return true;
}

struct reader {
	struct cursor in;
	struct profile *profile;
	GPtrArray *strings;
};

static uint64_t get_number(struct cursor *in)
{
	uint64_t zigzag = cursor_uleb(in);
	return zigzag >> 1 ^ -(zigzag & 1);
}

// Stores `value` in `field`. False means that it is out of range.
static bool decode_field(const struct reader *reader, const struct column *column, uint64_t value,
			 uint32_t row, void *field)
{
	uint32_t *narrow = field;
	switch (column->type) {
	case STRING:
		if (value >= reader->strings->len)
			return false;
		*(const char **)field = reader->strings->pdata[value];
		return true;
	case WIDE:
		*(uint64_t *)field = value;
		return true;
	case NUMBER:
		*narrow = value;
		return value <= UINT32_MAX;
	case KIND:
		*narrow = value;
		return value <= METRIC_ESTIMATED;
	case INDEX:
		*narrow = value;
		return value < table_at(reader->profile, column->target)->len;
	case OPTIONAL:
		*narrow = value - 1;
		return value <= table_at(reader->profile, column->target)->len;
	case EARLIER:
		*narrow = value ? row - value : PROFILE_NONE;
		return value <= row;
	}
	return false;
}

static bool read_table(struct reader *reader, const struct table *table, GError **error)
{
	GArray *rows = table_at(reader->profile, table->offset);
	size_t stride = g_array_get_element_size(rows);
	uint64_t count = get_number(&reader->in);
	if (reader->in.failed || count > cursor_left(&reader->in) / table->width ||
	    count > INT32_MAX)
		return fail(error, ERROR_DAMAGED, "%s: more rows than the file holds", table->name);
	g_array_set_size(rows, count);
	for (size_t i = 0; i < table->width; i++) {
		const struct column *column = &table->columns[i];
		uint64_t previous = 0;
		for (uint32_t row = 0; row < count; row++) {
			uint64_t value = previous + get_number(&reader->in);
			previous = column->delta ? value : 0;
			if (reader->in.failed ||
			    !decode_field(reader, column, value, row,
					  rows->data + row * stride + column->offset))
				return fail(error, ERROR_DAMAGED,
					    "%s: row %u, column %zu is missing or out of range",
					    table->name, row, i);
		}
	}
	return true;
}

static bool decode_body(struct cursor in, struct profile *profile, GError **error)
{
	g_autoptr(GPtrArray) strings = g_ptr_array_new();
	for (uint64_t left = get_number(&in); left && !in.failed; left--)
		g_ptr_array_add(strings, (gpointer)profile_string(profile, cursor_string(&in)));
	struct reader reader = {in, profile, strings};
	static const struct column text = {STRING};
	bool named = decode_field(&reader, &text, get_number(&reader.in), 0, &profile->command) &&
		     decode_field(&reader, &text, get_number(&reader.in), 0, &profile->host);
	profile->stackless = get_number(&reader.in);
	profile->start_time = (int64_t)get_number(&reader.in);
	profile->duration = (int64_t)get_number(&reader.in);
	profile->overhead = (int64_t)get_number(&reader.in);
	profile->runs = get_number(&reader.in);
	profile->call_detail = get_number(&reader.in);
	if (!named || reader.in.failed || !profile->runs ||
	    profile->call_detail > CALLS_BY_FUNCTION)
		return fail(error, ERROR_DAMAGED, "the strings or the summary are damaged");
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		if (!read_table(&reader, &tables[i], error))
			return false;
	if (cursor_left(&reader.in))
		return fail(error, ERROR_DAMAGED, "unexpected data after the last table");
	return true;
}

static bool fnprof_sniff(const struct input *input)
{
	return input->size && memcmp(input->data, MAGIC, MIN(input->size, MAGIC_SIZE)) == 0;
}

static bool fnprof_read(const struct input *input, const struct read_options *options G_GNUC_UNUSED,
			struct profile *profile, GError **error)
{
	struct cursor in = {input->data, input->size};
	cursor_bytes(&in, MAGIC_SIZE);
	uint64_t version = cursor_uint(&in, 4);
	if (version > VERSION)
		return fail(error, ERROR_DAMAGED,
			    "format version %" PRIu64 " is newer than this fnprof reads (%d): "
			    "upgrade fnprof",
			    version, VERSION);
	uint64_t checksum = cursor_uint(&in, 4);
	uint64_t size = cursor_uint(&in, 8);
	const uint8_t *packed = cursor_bytes(&in, size);
	if (!packed)
		return fail(error, ERROR_DAMAGED, "damaged: the file is cut short at byte %zu",
			    input->size);
	if (cursor_left(&in))
		return fail(error, ERROR_DAMAGED, "damaged: unexpected data at byte %zu", in.pos);
	if (!version || checksum != crc32_z(0, packed, size))
		return fail(error, ERROR_DAMAGED, "damaged: the checksum does not match");

	uint64_t body_size = ZSTD_getFrameContentSize(packed, size);
	if (body_size > BODY_LIMIT)
		return fail(error, ERROR_LIMIT, "the body's size is missing or over 4 GiB");
	g_autofree uint8_t *body = g_try_malloc(body_size + 1);
	if (!body)
		return fail(error, ERROR_LIMIT, "no memory for %" PRIu64 " bytes", body_size);
	size_t result = ZSTD_decompress(body, body_size, packed, size);
	if (ZSTD_isError(result))
		return fail(error, ERROR_DAMAGED, "damaged: %s", ZSTD_getErrorName(result));
	return decode_body((struct cursor){body, body_size}, profile, error);
}

const struct format format_fnprof = {
	.name = "fnprof",
	.summary = "fnprof's own, which holds everything",
	.binary = true,
	.sniff = fnprof_sniff,
	.read = fnprof_read,
	.write = fnprof_write,
};
