// What a GIMP log puts in a profile besides its stacks.
#include "format/format.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static void markers_variables_and_times_are_kept(void **state G_GNUC_UNUSED)
{
	const char *log = "<?xml version='1.0'?><gimp-performance-log version='1'><samples>"
			  "<sample t='5'><vars><load /><limit>8</limit></vars><backtrace>"
			  "<thread id='7' running='1'><frame address='0x1' /></thread>"
			  "</backtrace></sample>"
			  "<marker t='6'>\nscale &lt;2&gt;\n</marker>"
			  "<sample t='9'><vars><load>0.5</load></vars></sample>"
			  "</samples></gimp-performance-log>";
	g_autoptr(Profile) profile = profile_new();
	assert_true(format_find("gimp")->read(&(struct input){(const uint8_t *)log, strlen(log)},
					      &(struct read_options){0}, profile, NULL));

	g_autoptr(GString) kept = g_string_new(NULL);
	ARRAY_EACH(struct marker, marker, profile->markers)
		g_string_append_printf(kept, "%d '%s'; ", (int)marker->time, marker->text);
	ARRAY_EACH(struct reading, reading, profile->readings)
		g_string_append_printf(kept, "%d %s=%s; ", (int)reading->time, reading->variable,
				       reading->value);
	ARRAY_EACH(struct sample, sample, profile->samples)
		g_string_append_printf(kept, "%d %s; ", (int)sample->time,
				       profile_metric(profile, sample->metric)->name);
	assert_string_equal(kept->str, "6000 'scale <2>'; 5000 load=; 5000 limit=8; 9000 load=0.5; "
				       "5000 wall; 9000 wall; 5000 samples; 9000 samples; ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(markers_variables_and_times_are_kept)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
