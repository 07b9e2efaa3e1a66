#include "profile/names.h"
#include "report/units.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

static void check(char *result, const char *expected)
{
	assert_string_equal(result, expected);
	g_free(result);
}

static void shortens_by_stages(void **state G_GNUC_UNUSED)
{
	const char *name = "void app::io::Queue<std::vector<" STRING ", std::allocator<" STRING
			   " > > >::push<int>(int const&) const";
	check(name_shorten(name, 100),
	      "void app::io::Queue<std::vector<std::string>>::push<int>(int const&) const");
	check(name_shorten(name, 60), "app::io::Queue<std::vector<std::string>>::push<int>");
	check(name_shorten(name, 30), "app::io::Queue<..>::push<..>");
	check(name_shorten(name, 20), "app::io::Queue::push");
	check(name_shorten(name, 14), "..Queue::push");
	check(name_shorten("ns::f(int, int) [clone .isra.0]", 20), "ns::f.isra.0");
	check(name_shorten("function.constprop.0", 12), "function..");
	check(name_shorten("a_long_name_in_plain_c", 10), "a_lo..in_c");
}

static void knows_brackets_that_are_not(void **state G_GNUC_UNUSED)
{
	static const char *const cases[][2] = {
		{"bool operator< <int>(A<int>, A<int>)", "operator< <int>"},
		{"A::operator<<(int)", "A::operator<<"},
		{"A::operator->() const", "A::operator->"},
		{"A::operator>=(A const&)", "A::operator>="},
		{"A::operator()(int) const", "A::operator()"},
		{"A::operator bool() const", "A::operator bool"},
		{"operator new[](unsigned long)", "operator new[]"},
		{"(anonymous namespace)::f(void (*)(int))", "(anonymous namespace)::f"},
		{"f(int)::{lambda(int)#1}::operator()(int) const",
		 "f(int)::{lambda(int)#1}::operator()"},
		{"f(int) [clone .part.0]", "f [clone .part.0]"},
		{"virtual thunk to A::f()", "virtual thunk to A::f"},
		{"<Vec<T> as Drop>::drop", "<Vec<T> as Drop>::drop"},
		{"os.(*File).Read", "os.(*File).Read"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		check(name_without_signature(cases[i][0]), cases[i][1]);
	check(name_without_templates("<Vec<T> as Drop>::drop", ""), "<Vec as Drop>::drop");
}

static void drops_clone_suffixes(void **state G_GNUC_UNUSED)
{
	check(name_without_clones("f.constprop.0.isra.0"), "f");
	check(name_without_clones("f.part.12.llvm.8812"), "f.part");
	check(name_without_clones("f(int) [clone .isra.0]"), "f(int)");
	check(name_without_clones("main.partition"), "main.partition");
}

static void rounds_into_the_next_unit(void **state G_GNUC_UNUSED)
{
	static const struct {
		double value;
		const char *unit, *text;
	} cases[] = {
		{999.4, "ns", "999 ns"},	 {999600, "ns", "1.00 ms"},
		{9.996e9, "ns", "10.0 s"},	 {-5e12, "ns", "-5,000 s"},
		{1536, "bytes", "1.50 KiB"},	 {12, "bytes", "12 B"},
		{1234567, "count", "1,234,567"}, {0.25, "count", "0.25"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		GString *text = g_string_new(NULL);
		units_amount(text, cases[i].value, cases[i].unit);
		check(g_string_free(text, FALSE), cases[i].text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shortens_by_stages),
		cmocka_unit_test(knows_brackets_that_are_not),
		cmocka_unit_test(drops_clone_suffixes),
		cmocka_unit_test(rounds_into_the_next_unit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
