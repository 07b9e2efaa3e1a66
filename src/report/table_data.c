// Tables as JSON and CSV. Rows are streamed, since a tree of a million would not fit a document
// model in time; each distinct string is escaped once.
#include "report/table.h"

#include "report/units.h"
#include "util/text.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum syntax {
	JSON,
	CSV,
	CSV_HEADER,
};

struct writer {
	const struct table *table;
	enum syntax syntax;
	GString *out;
	GHashTable *escaped;  // By the string's address.
	GPtrArray *functions; // By column, then function: all its fields, ready to copy.
};

void json_append_string(GString *out, const char *text)
{
	g_autofree char *repaired = g_utf8_validate(text, -1, NULL) ? NULL : text_printable(text);
	json_t *string = json_string_nocheck(repaired ?: text);
	char *encoded = json_dumps(string, JSON_ENCODE_ANY);
	g_string_append(out, encoded);
	free(encoded);
	json_decref(string);
}

static void csv_append_string(GString *out, const char *text)
{
	g_autoptr(GString) field = g_string_new(NULL);
	g_autofree char *printable = text_printable(text);
	// A spreadsheet would run what starts like a formula.
	const char *start = printable + strspn(printable, " ");
	if (*start && strchr("=+-@", *start))
		g_string_append_c(field, '\'');
	g_string_append(field, printable);
	g_string_replace(field, "\"", "\"\"", 0);
	g_string_append_printf(out, strpbrk(field->str, ",;\"") ? "\"%s\"" : "%s", field->str);
}

// Starts a field, whose key is `prefix`, `name` or both. False means that no value should follow.
static bool put_key(struct writer *writer, const char *prefix, const char *name)
{
	GString *out = writer->out;
	g_string_append_c(out, ',');
	if (writer->syntax == CSV)
		return true;
	if (writer->syntax == JSON)
		g_string_append_c(out, '"');
	if (prefix)
		g_string_append(out, prefix);
	if (prefix && name)
		g_string_append_c(out, '_');
	if (name)
		g_string_append(out, name);
	if (writer->syntax == JSON)
		g_string_append_c(g_string_append_c(out, '"'), ':');
	return writer->syntax == JSON;
}

// As put_key, but it ends the field itself if the value is not `known`.
static bool put_field(struct writer *writer, const char *prefix, const char *name, bool known)
{
	bool wanted = put_key(writer, prefix, name);
	if (!known && writer->syntax == JSON)
		g_string_append(writer->out, "null");
	return wanted && known;
}

static void put_integer(struct writer *writer, const char *prefix, const char *name, bool known,
			int64_t value)
{
	if (put_field(writer, prefix, name, known))
		units_integer(writer->out, value);
}

static void put_real(struct writer *writer, const char *key, double value)
{
	if (value == floor(value) && fabs(value) < 9e18)
		put_integer(writer, key, NULL, true, (int64_t)value);
	else if (put_field(writer, key, NULL, isfinite(value)))
		g_string_append_printf(writer->out, "%.15g", value);
}

static void put_text(struct writer *writer, const char *prefix, const char *name, const char *text)
{
	if (!put_field(writer, prefix, name, text && (*text || writer->table->is_listing)))
		return;
	const char *known = g_hash_table_lookup(writer->escaped, text);
	if (known) {
		g_string_append(writer->out, known);
		return;
	}
	size_t start = writer->out->len;
	(writer->syntax == JSON ? json_append_string : csv_append_string)(writer->out, text);
	g_hash_table_insert(writer->escaped, (gpointer)text, g_strdup(writer->out->str + start));
}

static void put_position(struct writer *writer, const char *prefix, struct position position)
{
	put_text(writer, prefix, "file", position.file && *position.file ? position.file : NULL);
	put_integer(writer, prefix, "line", position.line, position.line);
}

static void put_function(struct writer *writer, const char *key, uint32_t index)
{
	const struct profile *profile = writer->table->profile;
	const struct function *function = index == PROFILE_NONE ? &(struct function){.symbol = ""}
								: profile_function(profile, index);
	const char *prefix = g_str_equal(key, "name") ? NULL : key;
	put_text(writer, key, NULL, function->name);
	put_text(writer, prefix, "symbol", *function->symbol ? function->symbol : function->name);
	put_text(writer, prefix, "module",
		 index == PROFILE_NONE ? NULL : profile_module_path(profile, index));
	put_position(writer, prefix, (struct position){function->file, function->line});
}

static void put_known_function(struct writer *writer, const struct column *column, uint32_t index)
{
	if (index == PROFILE_NONE || writer->syntax == CSV_HEADER) {
		put_function(writer, column->key, PROFILE_NONE);
		return;
	}
	size_t position = column - ARRAY_AT(struct column, writer->table->columns, 0);
	gpointer *known =
		&writer->functions
			 ->pdata[position * writer->table->profile->functions->len + index];
	if (*known) {
		g_string_append(writer->out, *known);
		return;
	}
	size_t start = writer->out->len;
	put_function(writer, column->key, index);
	*known = g_strdup(writer->out->str + start);
}

static void put_cell(struct writer *writer, const struct column *column, const struct row *row)
{
	const void *field = (const char *)row + column->offset;
	const struct figures *figures = &row->figures;
	const char *key = column->key;
	bool known = !writer->table->measures_calls || figures->counted;
	switch (column->type) {
	case COLUMN_SELF:
		put_integer(writer, key, NULL, known && !row->no_self, figures->self);
		break;
	case COLUMN_TOTAL:
		put_integer(writer, key, NULL, known || table_sums_calls(writer->table),
			    figures->total);
		break;
	case COLUMN_CALLS:
		put_integer(writer, key, NULL, figures->counted, figures->calls);
		break;
	case COLUMN_AMOUNT:
	case COLUMN_COUNT:
		put_real(writer, key, *(const double *)field);
		break;
	case COLUMN_SHARE:
		put_real(writer, key, round(*(const double *)field * 1e8) / 1e6);
		break;
	case COLUMN_NUMBER:
		put_integer(writer, key, NULL, *(const uint32_t *)field != PROFILE_NONE,
			    *(const uint32_t *)field);
		break;
	case COLUMN_MOMENT:
		put_integer(writer, key, NULL, true, *(const int64_t *)field);
		break;
	case COLUMN_FLAG:
		if (put_key(writer, key, NULL))
			g_string_append(writer->out, *(const bool *)field ? "true" : "false");
		break;
	case COLUMN_TEXT:
		put_text(writer, key, NULL, *(const char *const *)field);
		break;
	case COLUMN_POSITION:
		put_position(writer, *key ? key : NULL, *(const struct position *)field);
		break;
	case COLUMN_FUNCTION:
		put_known_function(writer, column, *(const uint32_t *)field);
		break;
	default:
		g_assert_not_reached();
	}
}

static void print_row(struct writer *writer, const struct row *row, const char *opening, FILE *out)
{
	g_string_truncate(writer->out, 0);
	ARRAY_EACH(struct column, column, writer->table->columns)
		if (column->key)
			put_cell(writer, column, row);
	g_string_append_c(writer->out, writer->syntax == JSON ? '}' : '\n');
	fputs_unlocked(opening, out);
	// Every field starts with a comma.
	fwrite_unlocked(writer->out->str + 1, 1, writer->out->len - 1, out);
}

static void print_rows(const struct table *table, enum syntax syntax, FILE *out)
{
	g_autoptr(GString) line = g_string_new(NULL);
	g_autoptr(GHashTable) escaped = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_set_size(functions,
			     (int)(table->columns->len * table->profile->functions->len));
	struct writer writer = {table, syntax, line, escaped, functions};
	if (syntax == CSV_HEADER) {
		g_autofree struct row *blank = g_malloc0(g_array_get_element_size(table->rows));
		print_row(&writer, blank, "", out);
		return;
	}
	for (uint32_t i = 0; i < table->rows->len && !ferror_unlocked(out); i++) {
		const char *opening = i ? ",\n{" : "\n{";
		print_row(&writer, table_row(table, i), syntax == JSON ? opening : "", out);
	}
}

void table_print_json(const struct table *table, FILE *out)
{
	fprintf(out, "\"%s\":[", table->key);
	print_rows(table, JSON, out);
	fputs("\n]", out);
}

void table_print_csv(const struct table *table, FILE *out)
{
	print_rows(table, CSV_HEADER, out);
	print_rows(table, CSV, out);
}
