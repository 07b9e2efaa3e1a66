#include "symbols/dwarf_ranges.h"

#include "symbols/address_table.h"
#include "util/array.h"

#include <dwarf.h>

struct collector {
	const struct dwarf_unit *unit;
	uint32_t owner;
	GArray *ranges;
};

static void add_range(const struct collector *out, uint64_t start, uint64_t end)
{
	struct code_range range = {start, end, out->owner};
	if (start < end && dwarf_file_has_code(out->unit->file, start))
		g_array_append_val(out->ranges, range);
}

// Offsets from the base of dropped code would land on code that was kept.
static void add_offsets(const struct collector *out, uint64_t base, uint64_t start, uint64_t end)
{
	if (dwarf_file_has_code(out->unit->file, base))
		add_range(out, base + start, base + end);
}

// Before DWARF 5.
static void read_ranges(const struct collector *out, uint64_t offset)
{
	const struct dwarf_unit *home = out->unit->home;
	if (home != out->unit)
		offset += home->ranges_base;
	struct cursor in = dwarf_file_read(home->file, DEBUG_RANGES, offset);
	size_t size = home->encoding.address_size;
	uint64_t base = home->base_address;
	for (bool absolute = !base;;) {
		uint64_t start = cursor_uint(&in, size), end = cursor_uint(&in, size);
		if (in.failed || (!start && !end))
			return;
		if (start == UINT64_MAX >> (64 - 8 * size)) {
			base = end;
			absolute = false;
		} else if (absolute) {
			add_range(out, start, end);
		} else {
			add_offsets(out, base, start, end);
		}
	}
}

static uint64_t read_list_address(const struct dwarf_unit *unit, struct cursor *in, bool indexed)
{
	return indexed ? dwarf_indexed_address(unit, cursor_uleb(in))
		       : cursor_uint(in, unit->encoding.address_size);
}

static void read_range_list(const struct collector *out, uint64_t offset)
{
	const struct dwarf_unit *unit = out->unit;
	struct cursor in = dwarf_file_read(unit->file, DEBUG_RNGLISTS, offset);
	uint64_t base = unit->home->base_address, start;
	for (;;) {
		uint8_t kind = cursor_uint(&in, 1);
		switch (kind) {
		case DW_RLE_base_address:
		case DW_RLE_base_addressx:
			base = read_list_address(unit, &in, kind == DW_RLE_base_addressx);
			break;
		case DW_RLE_offset_pair:
			start = cursor_uleb(&in);
			add_offsets(out, base, start, cursor_uleb(&in));
			break;
		case DW_RLE_start_end:
		case DW_RLE_startx_endx:
			start = read_list_address(unit, &in, kind == DW_RLE_startx_endx);
			add_range(out, start,
				  read_list_address(unit, &in, kind == DW_RLE_startx_endx));
			break;
		case DW_RLE_start_length:
		case DW_RLE_startx_length:
			start = read_list_address(unit, &in, kind == DW_RLE_startx_length);
			add_range(out, start, start + cursor_uleb(&in));
			break;
		default:
			return;
		}
	}
}

static uint64_t list_offset(const struct dwarf_unit *unit, const struct dwarf_value *list)
{
	if (list->form != DW_FORM_rnglistx)
		return list->number;
	size_t size = unit->encoding.offset_size;
	struct cursor in = dwarf_file_read(unit->file, DEBUG_RNGLISTS,
					   unit->rnglists_base + list->number * size);
	uint64_t offset = cursor_uint(&in, size);
	return in.failed ? UINT64_MAX : unit->rnglists_base + offset;
}

void dwarf_ranges_of_die(const struct dwarf_unit *unit, const struct die *die, uint32_t owner,
			 GArray *ranges)
{
	struct collector out = {unit, owner, ranges};
	const struct dwarf_value *list = die_value(die, DIE_RANGES);
	const struct dwarf_value *low = die_value(die, DIE_LOW_PC);
	const struct dwarf_value *high = die_value(die, DIE_HIGH_PC);
	if (list && unit->encoding.version >= 5) {
		read_range_list(&out, list_offset(unit, list));
	} else if (list) {
		read_ranges(&out, list->number);
	} else if (low && high) {
		uint64_t start = dwarf_value_address(unit, low),
			 end = dwarf_value_address(unit, high);
		add_range(&out, start, end ? end : start + high->number);
	}
}

static void read_aranges(struct dwarf_file *file, GArray *ranges, bool *listed)
{
	const struct dwarf_unit *first = ARRAY_AT(struct dwarf_unit, dwarf_file_units(file), 0);
	for (struct cursor sets = dwarf_file_read(file, DEBUG_ARANGES, 0); cursor_left(&sets);) {
		size_t set_start = sets.pos;
		uint8_t offset_size;
		struct cursor in = dwarf_take_table(&sets, &offset_size);
		uint64_t version = cursor_uint(&in, 2);
		const struct dwarf_unit *unit =
			dwarf_file_unit_at(file, cursor_uint(&in, offset_size));
		size_t size = cursor_uint(&in, 1), segment_size = cursor_uint(&in, 1);
		if (version != 2 || !unit || size != unit->encoding.address_size || segment_size)
			continue;
		cursor_bytes(&in, (set_start - in.pos) % (2 * size));
		struct collector out = {unit, unit - first, ranges};
		listed[out.owner] = true;
		while (cursor_left(&in)) {
			uint64_t start = cursor_uint(&in, size);
			add_range(&out, start, start + cursor_uint(&in, size));
		}
	}
}

static void remove_overlaps(GArray *ranges)
{
	struct code_range *kept = ARRAY_AT(struct code_range, ranges, 0);
	ARRAY_EACH(struct code_range, range, ranges) {
		if (range->start == kept->start && range->owner < kept->owner) {
			*kept = *range;
		} else if (range->end > kept->end) {
			range->start = MAX(range->start, kept->end);
			*++kept = *range;
		}
	}
	g_array_set_size(ranges, kept + 1 - ARRAY_AT(struct code_range, ranges, 0));
}

GArray *dwarf_ranges_of_units(struct dwarf_file *file)
{
	GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct code_range));
	GArray *units = dwarf_file_units(file);
	if (!units->len)
		return ranges;
	// .debug_aranges is the quick way, but clang's units are not in it.
	g_autofree bool *listed = g_new0(bool, units->len);
	read_aranges(file, ranges, listed);
	for (uint32_t i = 0; i < units->len; i++) {
		struct dwarf_unit *unit = ARRAY_AT(struct dwarf_unit, units, i);
		struct die root;
		if (!listed[i] && die_read(unit, unit->first_die, &root))
			dwarf_ranges_of_die(unit, &root, i, ranges);
	}
	address_sort(ranges->data, ranges->len, sizeof(struct code_range));
	if (ranges->len)
		remove_overlaps(ranges);
	return ranges;
}
