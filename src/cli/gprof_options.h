// GNU gprof's command line. GLib's parser cannot read it, as its optional arguments are attached.
#pragma once

#include "gprof/listing.h"

enum gprof_report {
	REPORT_FLAT = 1 << 0,
	REPORT_GRAPH = 1 << 1,
	REPORT_COUNTS = 1 << 2,
	REPORT_SOURCE = 1 << 3,
	REPORT_FILE_INFO = 1 << 4,
	REPORT_SUM = 1 << 5,
	REPORT_FUNCTION_ORDER = 1 << 6,
	REPORT_FILE_ORDER = 1 << 7,
};

// Zero it to start.
struct gprof_options {
	unsigned reports;   // That were asked for. With none, the profile decides.
	unsigned mentioned; // Asked for or refused.
	bool help, version, separate_files;
	const char *symbols, *file_map;
	enum gmon_layout layout;
	struct ledger_options ledger;
	struct listing_options listing;
	GArray *symspecs;
	char **operands; // Ends in NULL.

	char **words; // Private: the arguments, with each @FILE replaced by its contents.
};

bool gprof_options_parse(struct gprof_options *options, char **argv, GError **error);
void gprof_options_clear(struct gprof_options *options);

typedef struct gprof_options GprofOptions;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GprofOptions, gprof_options_clear)

void gprof_options_print_help(FILE *out);
