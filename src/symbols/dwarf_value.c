#include "symbols/dwarf_value.h"

#include <dwarf.h>

int dwarf_form_size(uint32_t form, struct dwarf_encoding encoding)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_addrx1:
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
		return 1;
	case DW_FORM_addrx2:
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
		return 2;
	case DW_FORM_addrx3:
	case DW_FORM_strx3:
		return 3;
	case DW_FORM_addrx4:
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return encoding.address_size;
	case DW_FORM_ref_addr:
		return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
	case DW_FORM_line_strp:
	case DW_FORM_sec_offset:
	case DW_FORM_strp:
	case DW_FORM_strp_sup:
		return encoding.offset_size;
	default:
		return DWARF_SIZE_VARIES;
	}
}

struct dwarf_value dwarf_value_read(struct cursor *in, uint32_t form,
				    struct dwarf_encoding encoding)
{
	struct dwarf_value value = {.form = form == DW_FORM_indirect ? cursor_uleb(in) : form};
	switch (value.form) {
	case DW_FORM_string:
		value.string = cursor_string(in);
		break;
	case DW_FORM_sdata:
		value.number = cursor_sleb(in);
		break;
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_ref_udata:
	case DW_FORM_rnglistx:
	case DW_FORM_strx:
	case DW_FORM_udata:
		value.number = cursor_uleb(in);
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		cursor_bytes(in, cursor_uleb(in));
		break;
	case DW_FORM_block1:
		cursor_bytes(in, cursor_uint(in, 1));
		break;
	case DW_FORM_block2:
		cursor_bytes(in, cursor_uint(in, 2));
		break;
	case DW_FORM_block4:
		cursor_bytes(in, cursor_uint(in, 4));
		break;
	case DW_FORM_data16:
		cursor_bytes(in, 16);
		break;
	default: {
		int size = dwarf_form_size(value.form, encoding);
		if (size == DWARF_SIZE_VARIES)
			in->failed = true;
		else
			value.number = cursor_uint(in, size);
	}
	}
	return value;
}

static const char *string_at(struct dwarf_file *file, enum debug_section section, uint64_t offset)
{
	if (!file)
		return NULL;
	struct cursor in = dwarf_file_read(file, section, offset);
	return !in.failed && !in.data[in.size - 1] ? (const char *)in.data + in.pos : NULL;
}

const char *dwarf_value_string(const struct dwarf_unit *unit, const struct dwarf_value *value)
{
	switch (value->form) {
	case DW_FORM_string:
		return value->string;
	case DW_FORM_strp:
		return string_at(unit->file, DEBUG_STR, value->number);
	case DW_FORM_line_strp:
		return string_at(unit->file, DEBUG_LINE_STR, value->number);
	case DW_FORM_GNU_strp_alt:
		return string_at(dwarf_file_supplement(unit->file), DEBUG_STR, value->number);
	case DW_FORM_GNU_str_index:
	case DW_FORM_strx:
	case DW_FORM_strx1:
	case DW_FORM_strx2:
	case DW_FORM_strx3:
	case DW_FORM_strx4: {
		size_t size = unit->encoding.offset_size;
		struct cursor in = dwarf_file_read(unit->file, DEBUG_STR_OFFSETS,
						   unit->str_offsets_base + value->number * size);
		uint64_t offset = cursor_uint(&in, size);
		return in.failed ? NULL : string_at(unit->file, DEBUG_STR, offset);
	}
	default:
		return NULL;
	}
}

uint64_t dwarf_indexed_address(const struct dwarf_unit *unit, uint64_t index)
{
	size_t size = unit->encoding.address_size;
	struct cursor in =
		dwarf_file_read(unit->home->file, DEBUG_ADDR, unit->home->addr_base + index * size);
	return cursor_uint(&in, size);
}

uint64_t dwarf_value_address(const struct dwarf_unit *unit, const struct dwarf_value *value)
{
	switch (value->form) {
	case DW_FORM_addr:
		return value->number;
	case DW_FORM_GNU_addr_index:
	case DW_FORM_addrx:
	case DW_FORM_addrx1:
	case DW_FORM_addrx2:
	case DW_FORM_addrx3:
	case DW_FORM_addrx4:
		return dwarf_indexed_address(unit, value->number);
	default:
		return 0;
	}
}

struct dwarf_unit *dwarf_value_target(struct dwarf_unit *unit, const struct dwarf_value *value,
				      uint64_t *offset)
{
	*offset = value->number;
	switch (value->form) {
	case DW_FORM_ref1:
	case DW_FORM_ref2:
	case DW_FORM_ref4:
	case DW_FORM_ref8:
	case DW_FORM_ref_udata:
		*offset += unit->offset;
		return unit;
	case DW_FORM_ref_addr:
		return dwarf_file_unit_at(unit->file, *offset);
	case DW_FORM_GNU_ref_alt: {
		struct dwarf_file *supplement = dwarf_file_supplement(unit->file);
		return supplement ? dwarf_file_unit_at(supplement, *offset) : NULL;
	}
	default:
		return NULL;
	}
}
