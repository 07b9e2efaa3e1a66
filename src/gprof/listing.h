// gprof's reports, in its layout to the column, since scripts parse them.
#pragma once

#include "gprof/flow.h"

struct listing_options {
	bool brief, traditional, unused, full_paths, inline_files, raw_names;
	unsigned width; // Of the index.
	// For annotated source.
	bool all_lines;
	uint64_t least_count;
	unsigned top_lines;
	GPtrArray *source_folders;
};

struct listing {
	FILE *out;
	const struct listing_options *options;
	const struct ledger *ledger;
	const struct selection *selection;
	const struct flow *flow;
	uint32_t *by_rank;	    // The tiers, in the call graph's order.
	uint32_t *ranks;	    // By tier, from 1.
	char **names, **references; // By entry, made when first needed.
	bool started;		    // Something has been printed.
};

// Borrows all that it is given.
struct listing listing_new(FILE *out, const struct listing_options *options,
			   const struct flow *flow, const struct selection *selection);
void listing_clear(struct listing *listing);

typedef struct listing Listing;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Listing, listing_clear)

void listing_flat_profile(struct listing *listing);
void listing_call_graph(struct listing *listing);
void listing_index(struct listing *listing);
void listing_counts(struct listing *listing);
void listing_function_order(struct listing *listing);
// `map_path` holds the output of `nm -A` for the program's object files.
bool listing_file_order(struct listing *listing, const char *map_path, GError **error);
// Adds to `missing` the paths of the files that it cannot find. With `separate`, each file's text
// goes to NAME-ann in the current folder.
bool listing_annotated_source(struct listing *listing, bool separate, GPtrArray *missing,
			      GError **error);

// ---- For the reports.

// Sets a report apart from the one before.
void listing_new_page(struct listing *listing);
// The name alone, with its place in line mode. The listing owns it.
const char *listing_name(struct listing *listing, uint32_t index);
// The name, its cycle and its rank.
void listing_print_reference(struct listing *listing, uint32_t entry);
// "[3]", or "(3)" for a tier that is not shown.
struct rank_text {
	char text[16];
} listing_rank(const struct listing *listing, uint32_t tier);
const char *listing_file_name(const struct listing *listing, const char *path);
// Prints text from the user's files, and returns its size.
size_t listing_print_text(const struct listing *listing, const char *text);
// The start of the line that says what a sample is worth.
void listing_print_granularity(const struct listing *listing, double total, const char *unit);

// The indices below `count`, sorted; equal ones keep their order. `compare` is given two pointers
// to uint32_t. The caller frees the result.
uint32_t *listing_sorted(uint32_t count, GCompareDataFunc compare, const void *context);
