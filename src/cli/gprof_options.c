#include "cli/gprof_options.h"

#include <getopt.h>
#include <libiberty/libiberty.h>

// Options that have no letter.
enum {
	OPTION_DEMANGLE = 256,
	OPTION_NO_DEMANGLE,
	OPTION_INLINE_FILE_NAMES,
};

static const struct known_option {
	int letter;
	const char *name;     // Or NULL.
	const char *argument; // NULL if it takes none; in brackets if it may be left out.
	const char *help;
} known_options[] = {
	{'p', "flat-profile", "[SPEC]", "Print the flat profile, or that of the matches"},
	{'P', "no-flat-profile", "[SPEC]", "Omit the flat profile, or the matches from it"},
	{'q', "graph", "[SPEC]", "Print the call graph, or that from the matches down"},
	{'Q', "no-graph", "[SPEC]", "Omit the call graph, or the matches from it"},
	{'B', NULL, NULL, "As -q"},
	{'A', "annotated-source", "[SPEC]", "Print the source text with counts"},
	{'J', "no-annotated-source", "[SPEC]", "Omit it, or the matches from it"},
	{'C', "exec-counts", "[SPEC]", "List the counts of functions and blocks"},
	{'Z', "no-exec-counts", "[SPEC]", "Omit the list, or the matches from it"},
	{'i', "file-info", NULL, "Count each file's records"},
	{'s', "sum", NULL, "Write the sum of the profiles to gmon.sum"},
	{'r', "function-ordering", NULL, "Suggest a link order for functions"},
	{'R', "file-ordering", "MAP", "Suggest one for object files; MAP is from nm -A"},
	{'n', "time", "SPEC", "Pass up only the time of the matches and their callees"},
	{'N', "no-time", "SPEC", "Do not pass up the time of the matches"},
	{'k', NULL, "FROM/TO", "Delete these arcs"},
	{'e', NULL, "SPEC", "Omit the matches from the call graph"},
	{'E', NULL, "SPEC", "As -e and -N"},
	{'f', NULL, "SPEC", "Limit the call graph to the matches and their callees"},
	{'F', NULL, "SPEC", "As -f and -n"},
	{'a', "no-static", NULL, "Give a static function's figures to the global before it"},
	{'D', "ignore-non-functions", NULL, "The same for local labels"},
	{'c', "static-call-graph", NULL, "Add the calls in the code that were never made"},
	{'l', "line", NULL, "Report on lines, not functions"},
	{'S', "external-symbol-table", "FILE", "Take the symbols from the output of nm"},
	{'O', "file-format", "LAYOUT", "Read and write auto, magic, bsd or 4.4bsd"},
	{'b', "brief", NULL, "Omit the explanations"},
	{'z', "display-unused-functions", NULL, "Show functions with no time and no calls too"},
	{'T', "traditional", NULL, "Use BSD's layout"},
	{'w', "width", "N", "Fit the index to N columns (80)"},
	{'L', "print-path", NULL, "Show whole paths of source files"},
	{OPTION_INLINE_FILE_NAMES, "inline-file-names", NULL, "Add the file and line to each name"},
	{OPTION_DEMANGLE, "demangle", "[STYLE]", "Demangle C++ and Rust names (the default)"},
	{OPTION_NO_DEMANGLE, "no-demangle", NULL, "Show raw symbols"},
	{'I', "directory-path", "FOLDERS", "Look for sources here too, and then in $GPROF_PATH"},
	{'m', "min-count", "N", "Annotate counts below N as ##### (1)"},
	{'t', "table-length", "N", "List the top N lines of each annotated file (10)"},
	{'x', "all-lines", NULL, "Annotate every line of a block"},
	{'y', "separate-files", NULL, "Write each annotated file to NAME-ann"},
	{'d', "debug", "[MASK]", NULL},
	{'h', "help", NULL, "Show this help"},
	{'v', "version", NULL, "Show the version"},
};

static int argument_kind(const struct known_option *known)
{
	if (!known->argument)
		return no_argument;
	return known->argument[0] == '[' ? optional_argument : required_argument;
}

void gprof_options_print_help(FILE *out)
{
	for (const struct known_option *known = known_options;
	     known < known_options + G_N_ELEMENTS(known_options); known++) {
		if (!known->help)
			continue;
		g_autoptr(GString) forms = g_string_new(NULL);
		if (known->letter < OPTION_DEMANGLE)
			g_string_printf(forms, "-%c%s", known->letter, known->name ? ", " : "");
		if (known->name)
			g_string_append_printf(forms, "--%s", known->name);
		if (argument_kind(known) == optional_argument)
			g_string_append_printf(forms, "[=%s", known->argument + 1);
		else if (known->argument)
			g_string_append_printf(forms, "%c%s", known->name ? '=' : ' ',
					       known->argument);
		fprintf(out, "  %-33s %s\n", forms->str, known->help);
	}
	fprintf(out, "  %-33s %s\n", "@FILE", "Read more arguments from FILE");
}

static void add_symspec(struct gprof_options *options, enum purpose purpose, bool exclude)
{
	// In the graph's options, a slash makes it one of arcs.
	if (purpose == FOR_GRAPH && strchr(optarg, '/'))
		purpose = FOR_ARCS;
	g_array_append_vals(options->symspecs, &(struct symspec){optarg, purpose, exclude}, 1);
}

// With a symspec, even the option that refuses a report asks for it, less the matches.
static void choose_report(struct gprof_options *options, unsigned report, enum purpose purpose,
			  bool refuse)
{
	options->mentioned |= report;
	if (optarg)
		add_symspec(options, purpose, refuse);
	if (refuse && !optarg)
		options->reports &= ~report;
	else
		options->reports |= report;
}

static void add_folders(struct gprof_options *options, const char *list)
{
	g_auto(GStrv) folders = g_strsplit(list ? list : "", ":", 0);
	for (char **folder = folders; *folder; folder++)
		g_ptr_array_add(options->listing.source_folders, g_strdup(*folder));
}

static bool read_number(int letter, uint64_t least, uint64_t most, uint64_t *number, GError **error)
{
	return g_ascii_string_to_unsigned(optarg, 10, least, most, number, NULL) ||
	       fail(error, ERROR_USAGE, "-%c takes a number, not '%s'", letter, optarg);
}

static bool read_layout(enum gmon_layout *layout, GError **error)
{
	static const char initials[] = {
		[GMON_ANY] = 'a', [GMON_TAGGED] = 'm', [GMON_BSD44] = '4', [GMON_BSD] = 'b'};
	const char *found = memchr(initials, *optarg, sizeof(initials));
	if (!found)
		return fail(error, ERROR_USAGE,
			    "-O %s is not supported: use auto, magic, bsd or 4.4bsd", optarg);
	*layout = found - initials;
	return true;
}

// False if the option is not one that only turns something on.
static bool set_switch(struct gprof_options *options, int letter)
{
	struct listing_options *listing = &options->listing;
	const struct {
		int letter;
		bool *flag;
	} switches[] = {
		{'a', &options->ledger.drop_statics},
		{'D', &options->ledger.drop_labels},
		{'c', &options->ledger.scan_calls},
		{'b', &listing->brief},
		{'z', &listing->unused},
		{'T', &listing->traditional},
		{'L', &listing->full_paths},
		{'x', &listing->all_lines},
		{'y', &options->separate_files},
		{'h', &options->help},
		{'v', &options->version},
		{OPTION_INLINE_FILE_NAMES, &listing->inline_files},
		{OPTION_NO_DEMANGLE, &listing->raw_names},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(switches); i++)
		if (switches[i].letter == letter)
			return *switches[i].flag = true;
	return false;
}

// False if the option chooses neither a report nor code.
static bool set_choice(struct gprof_options *options, int letter)
{
	static const struct {
		char letter, refusal;
		unsigned report;
		enum purpose purpose;
	} reports[] = {
		{'p', 'P', REPORT_FLAT, FOR_FLAT},
		{'q', 'Q', REPORT_GRAPH, FOR_GRAPH},
		{'B', 0, REPORT_GRAPH},
		{'A', 'J', REPORT_SOURCE, FOR_ANNOTATION},
		{'C', 'Z', REPORT_COUNTS, FOR_COUNTS},
		{'i', 0, REPORT_FILE_INFO},
		{'s', 0, REPORT_SUM},
		{'r', 0, REPORT_FUNCTION_ORDER},
	};
	static const struct {
		char letter;
		bool exclude;
		enum purpose purpose;
	} lists[] = {
		{'n', false, FOR_TIME},	 {'N', true, FOR_TIME},	  {'k', true, FOR_ARCS},
		{'e', true, FOR_GRAPH},	 {'E', true, FOR_GRAPH},  {'E', true, FOR_TIME},
		{'f', false, FOR_GRAPH}, {'F', false, FOR_GRAPH}, {'F', false, FOR_TIME},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
		if (letter == reports[i].letter || letter == reports[i].refusal) {
			choose_report(options, reports[i].report, reports[i].purpose,
				      letter == reports[i].refusal);
			return true;
		}
	}
	uint32_t before = options->symspecs->len;
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		if (letter == lists[i].letter)
			add_symspec(options, lists[i].purpose, lists[i].exclude);
	return options->symspecs->len > before;
}

static bool set_option(struct gprof_options *options, int letter, GError **error)
{
	if (set_switch(options, letter) || set_choice(options, letter))
		return true;
	uint64_t number = 0;
	switch (letter) {
	case 'l':
		options->ledger.grain = GRAIN_LINE;
		return true;
	case 'R':
		options->reports |= REPORT_FILE_ORDER;
		options->file_map = optarg;
		return true;
	case 'S':
		options->symbols = optarg;
		return true;
	case 'I':
		add_folders(options, optarg);
		return true;
	case 'O':
		return read_layout(&options->layout, error);
	case 'm':
		return read_number(letter, 0, UINT64_MAX, &options->listing.least_count, error);
	case 't':
	case 'w':
		if (!read_number(letter, 0, letter == 'w' ? UINT16_MAX : INT_MAX, &number, error))
			return false;
		if (letter == 'w')
			options->listing.width = MAX(number, 1);
		else
			options->listing.top_lines = number;
		return true;
	case OPTION_DEMANGLE:
		options->listing.raw_names = optarg && g_str_equal(optarg, "none");
		return !optarg ||
		       g_strv_contains((const char *[]){"auto", "gnu-v3", "rust", "none", NULL},
				       optarg) ||
		       fail(error, ERROR_USAGE,
			    "--demangle=%s is not supported: use auto, gnu-v3, rust or none",
			    optarg);
	default:
		return fail(error, ERROR_USAGE,
			    "-d (--debug) is not supported: it traces GNU gprof's own code");
	}
}

static bool bad_option(int result, const char *word, GError **error)
{
	char letter[] = {'-', (char)optopt, '\0'};
	const char *name = g_str_has_prefix(word, "--") ? word : letter;
	return result == ':' ? fail(error, ERROR_USAGE, "%s needs an argument", name)
			     : fail(error, ERROR_USAGE,
				    "there is no option %s: see `fnprof gprof --help`", name);
}

static bool read_options(struct gprof_options *options, int count, GError **error)
{
	struct option names[G_N_ELEMENTS(known_options) + 1] = {0}, *name = names;
	g_autoptr(GString) letters = g_string_new(":");
	for (size_t i = 0; i < G_N_ELEMENTS(known_options); i++) {
		const struct known_option *known = &known_options[i];
		if (known->name)
			*name++ = (struct option){known->name, argument_kind(known), NULL,
						  known->letter};
		if (known->letter < OPTION_DEMANGLE)
			g_string_append_printf(letters, "%c%.*s", known->letter,
					       argument_kind(known), "::");
	}
	for (int letter;
	     (letter = getopt_long(count, options->words, letters->str, names, NULL)) != -1;) {
		if (letter == '?' || letter == ':')
			return bad_option(letter, options->words[optind - 1], error);
		if (!set_option(options, letter, error))
			return false;
	}
	options->operands = options->words + optind;
	return true;
}

bool gprof_options_parse(struct gprof_options *options, char **argv, GError **error)
{
	int count = (int)g_strv_length(argv);
	char **words = argv;
	expandargv(&count, &words);
	options->words = words == argv ? g_strdupv(argv) : words;
	options->symspecs = ARRAY_NEW(struct symspec);
	options->listing =
		(struct listing_options){.width = 80,
					 .least_count = 1,
					 .top_lines = 10,
					 .source_folders = g_ptr_array_new_with_free_func(g_free)};
	add_folders(options, ".");
	if (!read_options(options, count, error))
		return false;
	add_folders(options, g_getenv("GPROF_PATH"));
	if (options->reports & REPORT_FUNCTION_ORDER && options->reports & REPORT_FILE_ORDER)
		return fail(error, ERROR_USAGE, "give either -r or -R, not both");
	return true;
}

void gprof_options_clear(struct gprof_options *options)
{
	g_clear_pointer(&options->symspecs, g_array_unref);
	g_clear_pointer(&options->listing.source_folders, g_ptr_array_unref);
	g_strfreev(options->words);
}
