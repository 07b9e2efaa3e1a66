// Our unwind rules must be libdw's, throughout the C library.
#include "patch/layout.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

// True if libdw has the plain kind of rule there, which was then compared.
static bool assert_rule(Dwarf_CFI *reference, uint64_t address, struct frame_rule rule)
{
	Dwarf_Frame *frame;
	Dwarf_Op *ops, storage[3];
	size_t count;
	assert_int_equal(dwarf_cfi_addrframe(reference, address, &frame), 0);
	assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
	bool plain = count == 1 && ops->atom == DW_OP_bregx && rule.kind == FRAME_OFFSET;
	if (plain) {
		assert_int_equal(rule.base, ops->number);
		assert_int_equal(rule.offset, (int64_t)ops->number2);
		assert_int_equal(dwarf_frame_register(frame, CFI_BP, storage, &ops, &count), 0);
		if (count == 2 && ops[1].atom == DW_OP_plus_uconst)
			assert_int_equal(rule.bp_at, (int64_t)ops[1].number);
		else if (!count && !ops)
			assert_int_equal(rule.bp_at, SAVED_IN_PLACE);
	}
	free(frame);
	return plain;
}

static void test_rules_are_libdws(void **state)
{
	Dl_info library;
	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library));
	g_autoptr(ElfFile) file = elf_file_open(library.dli_fname, NULL);
	struct layout layout;
	assert_true(layout_init(&layout, file));
	Dwarf_CFI *reference = dwarf_getcfi_elf(file->elf);
	size_t all = 0, compared = 0;
	struct cfi_entry entry;
	for (size_t offset = 0, at; cfi_next_entry(&layout.eh_frame, &offset, &at, &entry);) {
		struct cfi_walk walk;
		cfi_start(&walk, &entry);
		for (uint64_t address = entry.start; address < entry.end; address += 3, all++)
			compared += assert_rule(reference, address, cfi_rule_at(&walk, address));
	}
	assert_true(all > 100000 && compared > all * 99 / 100);
	dwarf_cfi_end(reference);
	layout_clear(&layout);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(test_rules_are_libdws)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
