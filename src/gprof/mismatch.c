// Tells when a profile is of another program, or of another build. gmon.out has no build id, so
// this goes by what a true pair must satisfy.
#include "gprof/machine_code.h"

#include <inttypes.h>

static bool check_histogram(const struct program *program, const struct gmon_histogram *histogram,
			    GError **error)
{
	// Runtimes round the end of the code up to a bin.
	uint64_t expected = (program->sampled_end + 3) & ~UINT64_C(3);
	if (expected && gmon_from_runtime(histogram) && histogram->high != expected)
		return fail(error, ERROR_USAGE,
			    "the profiled code ends at 0x%" PRIx64
			    ", and the program's at 0x%" PRIx64,
			    histogram->high, expected);
	return true;
}

static bool check_samples(const struct program *program, const struct gmon *gmon, GError **error)
{
	const struct routine *first = ARRAY_AT(struct routine, program->routines, 0);
	const struct routine *last = first + program->routines->len - 1;
	bool overlaps = !gmon->histograms->len;
	ARRAY_EACH(struct gmon_histogram, histogram, gmon->histograms) {
		if (!check_histogram(program, histogram, error))
			return false;
		overlaps |= histogram->low <= MAX(last->start, last->end - 1) &&
			    histogram->high > first->start;
		// A start-up that samples a dynamic program from its first byte is glibc's.
		if (program->elf && elf_file_section(program->elf, ".interp") &&
		    !program->sampled_end && g_str_equal(program->path, program->elf->path) &&
		    gmon_from_runtime(histogram) && histogram->low < first->start &&
		    !elf_file_symbol_address(program->elf, "etext"))
			return fail(error, ERROR_USAGE, "the program was not linked with -pg");
	}
	return overlaps ||
	       fail(error, ERROR_USAGE, "the program has no code where the samples are");
}

// An arc ends where its callee called mcount, or at the callee's start once a tool has rewritten
// it.
static bool check_arcs(const struct program *program, const struct gmon *gmon, GError **error)
{
	g_autofree uint64_t *hooks = g_new0(uint64_t, program->routines->len);
	bool has_code = machine_code_known(program);
	ARRAY_EACH(struct gmon_arc, arc, gmon->arcs) {
		const struct routine *callee = program_routine_at(program, arc->to);
		if (callee && arc->to == callee->start)
			continue;
		bool possible = program->elf ? elf_file_code_at(program->elf, arc->to) != NULL
					     : callee != NULL;
		if (callee) {
			uint64_t *hook = &hooks[callee - (struct routine *)program->routines->data];
			if (*hook == arc->to)
				continue;
			possible &= !*hook || !callee->sized;
			possible &= !has_code || machine_code_may_return_to(program, arc->to);
			*hook = arc->to;
		}
		if (!possible)
			return fail(error, ERROR_USAGE,
				    "calls were counted at 0x%" PRIx64
				    ", where the program counts none",
				    arc->to);
	}
	return true;
}

static bool check_match(const struct program *program, const struct gmon *gmon, GError **error)
{
	if (program->elf && gmon->version && gmon->shape.big_endian != program->elf->big_endian)
		return fail(error, ERROR_USAGE, "their byte orders differ");
	return check_samples(program, gmon, error) && check_arcs(program, gmon, error);
}

struct gmon *program_read_gmon(const struct program *program, const struct input *input,
			       enum gmon_layout layout, GError **error)
{
	struct gmon_shape expected = program->shape;
	expected.layout = layout;
	g_autoptr(Gmon) gmon = gmon_parse(input, expected, error);
	if (!gmon || !gmon_check_counts(gmon, error))
		return NULL;
	if (check_match(program, gmon, error))
		return g_steal_pointer(&gmon);
	g_prefix_error(error, "not a profile of this build of %s: ", program->path);
	return NULL;
}
