// The report of a diff.
#pragma once

#include "profile/diff.h"
#include "report/report.h"

struct changes_options {
	const char *names[SIDES];
	bool by_context; // Both profiles must then have stacks.
	bool with_noise; // Text also lists changes that noise explains.
};

void changes_print(const struct diff *diff, const struct changes_options *changes,
		   const struct report_options *options, FILE *out);

// Appends such text as "1.20 s to 1.50 s (+25.0%)".
void changes_describe(GString *out, struct change change, const char *unit);
