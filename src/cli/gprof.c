// `fnprof gprof`: stands in for GNU gprof.
#include "cli/cli.h"
#include "cli/gprof_options.h"
#include "cli/input.h"
#include "format/source.h"
#include "gprof/machine_code.h"
#include "util/output.h"
#include "util/text.h"

#define SUM_FILE "gmon.sum"

// What was read: gmon.out files with their program, or else profiles of other formats.
struct inputs {
	struct program *program;
	struct gmon *gmon;
	struct profile *profile;
};

static void inputs_clear(struct inputs *inputs)
{
	gmon_free(inputs->gmon);
	program_free(inputs->program);
	profile_free(inputs->profile);
}

typedef struct inputs Inputs;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inputs, inputs_clear)

// Spares the usual operands a decompressor's buffers, which show in the time of a tiny report.
static bool is_program_or_gmon(const char *path)
{
	char magic[SELFMAG] = "";
	FILE *file = fopen(path, "re");
	bool known = file && fread(magic, sizeof(magic), 1, file) &&
		     (!memcmp(magic, ELFMAG, sizeof(magic)) ||
		      !memcmp(magic, GMON_MAGIC, sizeof(magic)));
	if (file)
		fclose(file);
	return known;
}

// Whether a file is a profile in a format other than gmon.out, judging by its start.
static bool is_other_profile(const char *path)
{
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || is_program_or_gmon(path))
		return false;
	g_autoptr(Source) source = source_open(path, NULL);
	uint8_t start[8192];
	struct input input = {start, sizeof(start)};
	if (!source || !source_read(source, start, &input.size, NULL) || gmon_sniff(&input))
		return false;
	for (const struct format *const *format = formats; *format; format++)
		if ((*format)->sniff && (*format)->sniff(&input))
			return true;
	return false;
}

static void print_file_info(const char *path, const struct gmon *gmon, FILE *out)
{
	static const char *const kinds[GMON_TAGS] = {"histogram", "call-graph",
						     "basic-block count"};
	g_autofree char *name = text_printable(path);
	fprintf(out, "File `%s' (version %u) contains:\n", name, gmon->version);
	for (size_t i = 0; i < GMON_TAGS; i++)
		fprintf(out, "\t%zu %s record%s\n", gmon->records[i], kinds[i],
			gmon->records[i] == 1 ? "" : "s");
}

static bool add_gmon(struct inputs *inputs, const char *path, const struct gprof_options *options,
		     FILE *out, GError **error)
{
	struct input input;
	g_autofree uint8_t *data = program_read_file(path, &input, error);
	g_autoptr(Gmon) gmon =
		data ? program_read_gmon(inputs->program, &input, options->layout, error) : NULL;
	if (!gmon)
		return false;
	if (options->reports & REPORT_FILE_INFO)
		print_file_info(path, gmon, out);
	if (inputs->gmon)
		return gmon_add(inputs->gmon, gmon, error) &&
		       gmon_check_counts(inputs->gmon, error);
	inputs->gmon = g_steal_pointer(&gmon);
	return true;
}

static bool read_gmons(struct inputs *inputs, const char *exe, char **paths,
		       const struct gprof_options *options, FILE *out, GError **error)
{
	// With nm's output the program is optional, so one that is not ELF can stay unread.
	g_autoptr(ElfFile) elf = options->symbols ? elf_file_open(exe, NULL) : NULL;
	inputs->program =
		program_open(options->symbols && !elf ? NULL : exe, options->symbols, error);
	if (!inputs->program)
		return false;
	if (options->ledger.scan_calls && !machine_code_known(inputs->program))
		return fail(
			error, ERROR_USAGE,
			"-c (--static-call-graph) needs the program's code, for x86 or AArch64");
	for (char **path = paths; *path; path++) {
		if (!add_gmon(inputs, *path, options, out, error)) {
			g_prefix_error(error, "%s: ", source_name(*path));
			return false;
		}
	}
	return true;
}

static bool read_profiles(struct inputs *inputs, const char *exe, char **paths,
			  const struct gprof_options *options, GError **error)
{
	const struct ledger_options *ledger = &options->ledger;
	const char *refused = ledger->drop_statics		    ? "-a"
			      : ledger->drop_labels		    ? "-D"
			      : ledger->scan_calls		    ? "-c"
			      : options->symbols		    ? "-S"
			      : options->reports & REPORT_FILE_INFO ? "-i"
								    : NULL;
	if (refused)
		return fail(error, ERROR_USAGE, "%s is only for gmon.out files", refused);
	g_auto(CliInput) input = {.exe = g_strdup(exe)};
	inputs->profile = cli_input_load(&input, (int)g_strv_length(paths), paths, error);
	if (!inputs->profile || !(options->reports & REPORT_SUM))
		return inputs->profile;
	cli_message("%s", format_find("gmon")->caveat);
	inputs->gmon =
		gmon_from_profile(inputs->profile, &(struct write_options){.exe = exe}, error);
	return inputs->gmon;
}

static bool read_inputs(struct inputs *inputs, const struct gprof_options *options, FILE *out,
			GError **error)
{
	char **operands = options->operands;
	// A profile that holds its own names needs no program before it.
	if (operands[0] && is_other_profile(operands[0]))
		return read_profiles(inputs, NULL, operands, options, error);
	const char *exe = operands[0] ? operands[0] : "a.out";
	char **paths = operands[0] && operands[1] ? operands + 1 : (char *[]){"gmon.out", NULL};
	for (char **path = paths; *path; path++)
		if (is_other_profile(*path))
			return read_profiles(inputs, exe, paths, options, error);
	return read_gmons(inputs, exe, paths, options, out, error);
}

static bool write_sum(const struct gmon *gmon, enum gmon_layout layout, GError **error)
{
	struct gmon_shape shape = gmon->shape;
	shape.layout = layout == GMON_ANY ? GMON_TAGGED : layout;
	g_autoptr(Output) output = output_open(SUM_FILE, error);
	return output && gmon_emit(gmon, shape, output->stream, error) &&
	       output_commit(output, false, error);
}

static bool choose_reports(const struct gprof_options *options, const struct ledger *ledger,
			   unsigned *reports, GError **error)
{
	unsigned possible =
		(ledger->has_samples ? REPORT_FLAT : 0) | (ledger->has_links ? REPORT_GRAPH : 0);
	*reports = options->reports ?: (possible ?: REPORT_COUNTS) & ~options->mentioned;
	if (*reports & ~possible & REPORT_FLAT)
		return fail(error, ERROR_USAGE, "the profile has no histogram, so no flat profile");
	if (*reports & ~possible & REPORT_GRAPH)
		return fail(error, ERROR_USAGE,
			    "the profile has no arcs, so no call graph: compile with -pg");
	if (ledger->blocks->len && !ledger->by_line)
		cli_message("the counts of basic blocks are shown only with -l");
	return true;
}

static bool print_source(struct listing *listing, bool separate, GError **error)
{
	g_autoptr(GPtrArray) missing = g_ptr_array_new();
	bool done = listing_annotated_source(listing, separate, missing, error);
	for (uint32_t i = 0; i < missing->len; i++)
		cli_message("cannot find %s: name its folder with -I", (char *)missing->pdata[i]);
	return done;
}

static bool print_reports(struct ledger *ledger, const struct gprof_options *options, FILE *out,
			  GError **error)
{
	unsigned reports;
	if (!choose_reports(options, ledger, &reports, error))
		return false;
	g_autoptr(Selection) selection = selection_apply(ledger, options->symspecs, error);
	if (!selection)
		return false;
	g_autoptr(Flow) flow = flow_new(ledger, selection);
	g_auto(Listing) listing = listing_new(out, &options->listing, flow, selection);
	listing.started = reports & REPORT_FILE_INFO;

	if (reports & REPORT_GRAPH && options->listing.traditional)
		listing_call_graph(&listing);
	if (reports & REPORT_FLAT)
		listing_flat_profile(&listing);
	if (reports & REPORT_GRAPH && !options->listing.traditional)
		listing_call_graph(&listing);
	if (reports & REPORT_GRAPH)
		listing_index(&listing);
	if (reports & REPORT_COUNTS)
		listing_counts(&listing);
	if (reports & REPORT_SOURCE && !print_source(&listing, options->separate_files, error))
		return false;
	if (reports & REPORT_FUNCTION_ORDER)
		listing_function_order(&listing);
	return !(reports & REPORT_FILE_ORDER) ||
	       listing_file_order(&listing, options->file_map, error);
}

static bool report(const struct gprof_options *options, FILE *out, GError **error)
{
	g_auto(Inputs) inputs = {0};
	if (!read_inputs(&inputs, options, out, error))
		return false;
	if (inputs.gmon && options->reports & REPORT_SUM &&
	    !write_sum(inputs.gmon, options->layout, error))
		return false;
	if (options->reports && !(options->reports & ~(REPORT_SUM | REPORT_FILE_INFO)))
		return true;
	g_autoptr(Ledger) ledger =
		inputs.profile
			? ledger_from_profile(inputs.profile, options->ledger.grain == GRAIN_LINE)
			: ledger_from_gmon(inputs.gmon, inputs.program, &options->ledger);
	return print_reports(ledger, options, out, error);
}

static bool gprof(const struct command *command, char **argv, GError **error)
{
	g_auto(GprofOptions) options = {0};
	if (!gprof_options_parse(&options, argv, error))
		return false;
	g_autoptr(Output) output = output_open(NULL, error);
	if (!output)
		return false;
	FILE *out = output->stream;
	if (options.help) {
		fprintf(out,
			"Usage:\n  fnprof gprof [OPTION...] %s\n\nExamples:\n%s\n\n%s.\n"
			"SPEC is FUNCTION, FILE.EXT, FILE:FUNCTION or FILE:LINE. Where it is "
			"optional, attach it: -pmain.\n\nOptions:\n",
			command->operands, command->examples, command->summary);
		gprof_options_print_help(out);
	} else if (options.version) {
		fputs("fnprof gprof " FNPROF_VERSION "\n", out);
	} else if (!report(&options, out, error)) {
		return false;
	}
	return output_commit(output, false, error);
}

// As in GNU gprof, every failure has the same status.
static int run(const struct command *command, int argc G_GNUC_UNUSED, char **argv)
{
	g_autoptr(GError) error = NULL;
	if (gprof(command, argv, &error))
		return STATUS_OK;
	cli_fail(error);
	return STATUS_FAILED;
}

const struct command command_gprof = {
	.name = "gprof",
	.summary = "Stand in for GNU gprof, with its options and its tables",
	.operands = "[PROGRAM [PROFILE...]]",
	.examples = "  fnprof gprof ./program gmon.out\n"
		    "  fnprof gprof -b -qmain ./program\n"
		    "  fnprof gprof profile.fnprof",
	.run = run,
};
