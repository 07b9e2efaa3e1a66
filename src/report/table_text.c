// Tables as aligned text. The cells are formatted and measured, the columns are fitted to the
// width, and then the rows are printed.
#include "report/cells.h"
#include "report/guides.h"

#include "profile/names.h"
#include "util/text.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
	GAP = 2,
	LEAST_NAME = 12,
	GOOD_NAME = 28,	   // Other columns are dropped to give names this much.
	WIDEST_NAME = 100, // Where the width has no limit.
	GOOD_SOURCE = 26,
	GOOD_GUIDES = 20,
	GOOD_LISTING = 60,
	WIDEST_GUIDES = 60,
};

struct slot {
	const struct column *column;
	int width;
	unsigned marks;
	GString *cells; // The text of each, with its NUL. Names are not here.
	size_t next;	// The offset of the next to print.
};

struct short_name {
	char *text;
	int room, width;
};

struct printer {
	const struct table *table;
	const struct text_style *style;
	GArray *slots;
	struct short_name *names; // By function: the form last used.
	struct guides *guides;
	GString *cell, *line;
	unsigned marks;
};

struct text_style text_style_of(FILE *out)
{
	struct winsize size;
	if (ioctl(fileno(out), TIOCGWINSZ, &size) != 0)
		return (struct text_style){0};
	const char *no_colour = g_getenv("NO_COLOR");
	return (struct text_style){size.ws_col ?: 80,
				   !(no_colour && *no_colour) &&
					   g_strcmp0(g_getenv("TERM"), "dumb") != 0};
}

void text_append_coloured(GString *out, const struct text_style *style, const char *colour,
			  const char *text)
{
	if (style->colour && colour && *text)
		g_string_append_printf(out, "\033[%sm%s\033[0m", colour, text);
	else
		g_string_append(out, text);
}

static bool is_words(const struct column *column)
{
	return column->type >= COLUMN_TEXT;
}

static const struct short_name *name_within(struct printer *printer, uint32_t function, int room)
{
	struct short_name *name = &printer->names[function];
	if (name->text && name->width <= room && room <= name->room)
		return name;
	const char *full = profile_function(printer->table->profile, function)->name;
	g_free(name->text);
	name->text = printer->style->full_names ? text_printable(full) : name_shorten(full, room);
	name->width = text_width(name->text);
	name->room = room;
	return name;
}

static const char *role_prefix(const struct row *row)
{
	static const char *const prefixes[] = {[ROW_CALLER] = "  from ", [ROW_CALLEE] = "    to "};
	return prefixes[row->role] ?: "";
}

static const char *name_suffix(const struct row *row)
{
	if (row->inlined)
		return " (inlined)";
	return row->figures.recursive ? text_symbol(" ↺", " *") : "";
}

// Appends the cell of the function column to `out`, unless that is NULL. Returns its width.
static int put_name(struct printer *printer, uint32_t i, int room, GString *out)
{
	const struct row *row = table_row(printer->table, i);
	const char *prefix = role_prefix(row), *suffix = name_suffix(row);
	int guides = printer->guides ? guides_width(printer->guides, i) : 0;
	int around = guides + (int)strlen(prefix) + text_width(suffix);
	room = printer->style->width ? CLAMP(room - around, LEAST_NAME / 2, 10 * WIDEST_NAME)
				     : WIDEST_NAME;
	g_autofree char *label = NULL;
	struct short_name name;
	if (row->function == PROFILE_NONE) {
		g_autofree char *printable = text_printable(row->label ?: "");
		name.text = label = printer->style->full_names || !printer->style->width
					    ? g_strdup(printable)
					    : text_fit(printable, room);
		name.width = text_width(label);
	} else {
		name = *name_within(printer, row->function, room);
	}
	if (out) {
		g_string_assign(printer->cell, prefix);
		if (printer->guides)
			guides_draw(printer->guides, i, printer->cell);
		text_append_coloured(out, printer->style, COLOUR_DIM, printer->cell->str);
		text_append_coloured(out, printer->style,
				     row->role == ROW_SUBJECT ? COLOUR_BOLD : NULL, name.text);
		text_append_coloured(out, printer->style, COLOUR_DIM, suffix);
		printer->marks |= row->figures.recursive && !row->inlined ? MARK_RECURSIVE : 0;
	}
	return around + name.width;
}

static int measure_names(struct printer *printer)
{
	int width = 0;
	for (uint32_t i = 0; i < printer->table->rows->len; i++) {
		int needed = put_name(printer, i, printer->style->width, NULL);
		width = MAX(width, needed);
	}
	return width;
}

// False if none of the cells says anything.
static bool format_cells(const struct table *table, struct slot *slot)
{
	bool says_something = false;
	for (uint32_t i = 0; i < table->rows->len; i++) {
		size_t start = slot->cells->len;
		unsigned marks = cell_format(table, slot->column, table_row(table, i), slot->cells);
		int width = text_width(slot->cells->str + start);
		g_string_append_c(slot->cells, '\0');
		says_something |= width && marks != MARK_UNKNOWN;
		slot->width = MAX(slot->width, width);
		slot->marks |= marks;
	}
	return says_something;
}

static void clear_slot(void *slot)
{
	g_string_free(((struct slot *)slot)->cells, TRUE);
}

// The width below which a column stops being pleasant to read.
static int good_width(const struct printer *printer, const struct slot *slot)
{
	int good = GOOD_NAME + (printer->table->is_tree ? GOOD_GUIDES : 0);
	if (slot->column->type != COLUMN_FUNCTION)
		good = is_words(slot->column) ? GOOD_SOURCE : slot->width;
	if (printer->table->is_listing && slot->column->type == COLUMN_TEXT)
		good = GOOD_LISTING;
	return MIN(slot->width, good);
}

// What is left of the line if each column gets its good width.
static int spare_room(const struct printer *printer)
{
	int room = printer->style->width + GAP;
	ARRAY_EACH(struct slot, slot, printer->slots)
		room -= GAP + good_width(printer, slot);
	return room;
}

static bool drop_columns(struct printer *printer)
{
	int most = 0;
	ARRAY_EACH(struct slot, slot, printer->slots)
		most = MAX(most, slot->column->spare);
	for (uint32_t i = printer->slots->len; most && i--;)
		if (ARRAY_AT(struct slot, printer->slots, i)->column->spare == most)
			g_array_remove_index(printer->slots, i);
	return most;
}

// Drops spare columns until the rest fit, and shares what is then left among the words. A name that
// is too long loses its signature and little else, so each column of words gets an equal part.
static void fit_columns(struct printer *printer)
{
	while (spare_room(printer) < 0 && drop_columns(printer))
		continue;
	int room = spare_room(printer);
	g_autofree int *needed = g_new(int, printer->slots->len);
	for (uint32_t i = 0; i < printer->slots->len; i++) {
		struct slot *slot = ARRAY_AT(struct slot, printer->slots, i);
		needed[i] = slot->width;
		slot->width = good_width(printer, slot);
		if (room < 0 && is_words(slot->column) && slot->width > LEAST_NAME) {
			int taken = MIN(-room, slot->width - LEAST_NAME);
			slot->width -= taken;
			room += taken;
		}
	}
	for (int before = 0; room != before;) {
		before = room;
		for (uint32_t i = 0; i < printer->slots->len && room > 0; i++) {
			struct slot *slot = ARRAY_AT(struct slot, printer->slots, i);
			room -= slot->width < needed[i];
			slot->width += slot->width < needed[i];
		}
	}
}

static void choose_columns(struct printer *printer)
{
	ARRAY_EACH(struct column, column, printer->table->columns) {
		if (!column->title)
			continue;
		bool names = column->type == COLUMN_FUNCTION;
		struct slot slot = {column, names ? measure_names(printer) : 0,
				    .cells = g_string_new(NULL)};
		slot.width = MAX(slot.width, text_width(column->title));
		if (names || format_cells(printer->table, &slot))
			g_array_append_val(printer->slots, slot);
		else
			clear_slot(&slot);
	}
	if (!printer->style->width || printer->style->full_names)
		return;
	fit_columns(printer);
	ARRAY_EACH(struct slot, slot, printer->slots) {
		if (slot->column->type != COLUMN_FUNCTION || !printer->guides ||
		    measure_names(printer) <= slot->width)
			continue;
		guides_free(printer->guides);
		printer->guides =
			guides_new(printer->table, MAX(slot->width - GOOD_NAME, slot->width / 3));
	}
}

static void pad(GString *out, int count)
{
	if (count > 0)
		memset(g_string_set_size(out, out->len + count)->str + out->len - count, ' ',
		       count);
}

static void put_aligned(struct printer *printer, const struct slot *slot, const char *text,
			const char *colour)
{
	int padding = slot->width - text_width(text);
	g_autofree char *fitted =
		padding < 0 ? (printer->table->is_listing ? text_cut : text_fit)(text, slot->width)
			    : NULL;
	if (fitted)
		padding = slot->width - text_width(fitted);
	pad(printer->line, is_words(slot->column) ? 0 : padding);
	text_append_coloured(printer->line, printer->style, colour, fitted ?: text);
	pad(printer->line, GAP + (is_words(slot->column) ? padding : 0));
}

static void end_line(GString *line, FILE *out)
{
	size_t length = line->len;
	while (length && line->str[length - 1] == ' ')
		length--;
	fwrite_unlocked(line->str, 1, length, out);
	fputc_unlocked('\n', out);
	g_string_truncate(line, 0);
}

static void print_row(struct printer *printer, uint32_t i, FILE *out)
{
	const struct row *row = table_row(printer->table, i);
	if (i && row->starts_block)
		fputc('\n', out);
	ARRAY_EACH(struct slot, slot, printer->slots) {
		if (slot->column->type == COLUMN_FUNCTION) {
			int width = put_name(printer, i, slot->width, printer->line);
			pad(printer->line, GAP + MAX(slot->width - width, 0));
			continue;
		}
		const char *cell = slot->cells->str + slot->next;
		slot->next += strlen(cell) + 1;
		printer->marks |= slot->marks;
		put_aligned(printer, slot, cell,
			    printer->style->colour ? cell_colour(printer->table, slot->column, row)
						   : NULL);
	}
	end_line(printer->line, out);
}

unsigned table_print_text(const struct table *table, const struct text_style *style, FILE *out)
{
	g_autoptr(GArray) slots = ARRAY_NEW(struct slot);
	g_autoptr(GString) cell = g_string_new(NULL);
	g_autoptr(GString) line = g_string_new(NULL);
	g_autofree struct short_name *names =
		g_new0(struct short_name, table->profile->functions->len);
	struct printer printer = {table,
				  style,
				  slots,
				  names,
				  table->is_tree ? guides_new(table, WIDEST_GUIDES) : NULL,
				  cell,
				  line};
	g_array_set_clear_func(slots, clear_slot);
	choose_columns(&printer);
	ARRAY_EACH(struct slot, slot, slots)
		put_aligned(&printer, slot, slot->column->title, COLOUR_BOLD);
	end_line(line, out);
	for (uint32_t i = 0; i < table->rows->len && !ferror_unlocked(out); i++)
		print_row(&printer, i, out);
	for (uint32_t i = 0; i < table->profile->functions->len; i++)
		g_free(names[i].text);
	if (printer.guides) {
		printer.marks |= guides_are_compact(printer.guides) ? MARK_COMPACT : 0;
		guides_free(printer.guides);
	}
	return printer.marks;
}
