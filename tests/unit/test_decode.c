// The table-driven decoder must agree with Zydis, from which it learns.
#include "patch/x86_64/decode.h"
#include "symbols/elf_file.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <dlfcn.h>

// Returns the instruction's length, or 1 if Zydis finds none.
static size_t assert_agreement(const uint8_t *code, size_t size)
{
	struct insn fast, slow;
	if (!decode_slowly(code, size, &slow))
		return 1;
	assert_true(decode(code, size, &fast));
	assert_int_equal(fast.length, slow.length);
	assert_int_equal(fast.flow, slow.flow);
	assert_int_equal(fast.opcode, slow.opcode);
	assert_int_equal(fast.modrm_at, slow.modrm_at);
	assert_int_equal(fast.rip_relative, slow.rip_relative);
	assert_int_equal(fast.branches, slow.branches);
	assert_int_equal(fast.displacement, slow.displacement);
	assert_int_equal(fast.immediate, slow.immediate);
	return slow.length;
}

static void test_agrees_on_the_c_library(void **state)
{
	Dl_info library;
	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library));
	g_autoptr(ElfFile) file = elf_file_open(library.dli_fname, NULL);
	const struct elf_section *text = elf_file_section(file, ".text");
	assert_true(text->size > 500000);
	for (size_t at = 0; at < text->size;)
		at += assert_agreement(text->data + at, text->size - at);
}

static void test_agrees_on_random_bytes(void **state)
{
	static const uint8_t leads[] = {0x0f, 0x66, 0xf2, 0xf3, 0x48, 0x41, 0x38, 0x3a, 0xff, 0xc7};
	g_autoptr(GRand) random = g_rand_new_with_seed(7);
	for (int round = 0; round < 1000000; round++) {
		uint8_t code[20];
		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = i < 3 && g_rand_boolean(random)
					  ? leads[g_rand_int_range(random, 0, sizeof(leads))]
					  : g_rand_int(random);
		assert_agreement(code, sizeof(code));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_agrees_on_the_c_library),
		cmocka_unit_test(test_agrees_on_random_bytes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
