// What a file format provides, and the registry of them all.
//
// A format is one file in this folder that defines `const struct format format_NAME`. The build
// lists those, and detection, `--help` and the tests walk the list.
#pragma once

#include "profile/profile.h"
#include "util/error.h"

#include <stdio.h>

// The name of a frame that the input does not name.
#define UNKNOWN_FRAME "[unknown]"

// A whole input, already uncompressed.
struct input {
	const uint8_t *data;
	size_t size;
};

struct read_options {
	const char *exe;     // The program, for formats that hold only addresses. Or NULL.
	const char *symbols; // `nm` output in its place. Or NULL.
	bool no_demangle;
};

struct write_options {
	const char *metric; // For formats that hold one metric. NULL means the profile's first.
	const char *exe;    // As in read_options.
	// For formats that draw. NULL and 0 leave the choice to the format.
	const double *min_percent; // Leave out what costs less.
	uint32_t top;		   // Draw at most this many nodes.
	bool tree;		   // A node for each context, not for each function.
};

// The surer a format's test is, the sooner it is tried.
enum sniff_order {
	SNIFF_SIGNATURE,
	SNIFF_SHAPE, // It has no signature, but lines or fields of its own kind.
	SNIFF_LAST,  // Lines of other formats can pass for it.
	SNIFF_ORDERS,
};

// Which of the options for drawing a writer takes.
enum draws {
	DRAWS_NOTHING,
	DRAWS_FLAMES, // min_percent.
	DRAWS_GRAPH,  // All.
};

// A NULL hook means "not supported".
struct format {
	const char *name;
	const char *summary;
	const char *caveat; // What the writer must leave out or bend, as a sentence. Or NULL.
	enum sniff_order order;
	bool binary;	   // Not text, so not for a terminal.
	bool needs_stacks; // The writer must be given estimated ones where there are only arcs.
	enum draws draws;
	bool (*sniff)(const struct input *input);
	// Fills an empty profile. An error names the place; the caller adds the file's name.
	bool (*read)(const struct input *input, const struct read_options *options,
		     struct profile *profile, GError **error);
	// The caller checks `out` for write errors.
	bool (*write)(const struct profile *profile, const struct write_options *options, FILE *out,
		      GError **error);
};

extern const struct format format_fnprof;

// Every format, and then NULL.
extern const struct format *const formats[];

// NULL if there is none of that name.
const struct format *format_find(const char *name);

// The metric that `options` asks for. PROFILE_NONE means that `error` is set.
uint32_t format_metric(const struct profile *profile, const struct write_options *options,
		       GError **error);

// The same, for formats that cannot hold a negative cost.
uint32_t format_positive_metric(const struct profile *profile, const struct write_options *options,
				GError **error);

// What a picture shows: "./prog: time 1.23 s (sampled)". The caller frees it.
char *format_title(const struct profile *profile, uint32_t metric);

// Writes `pending` and empties it, if it has at least `least` bytes.
#define FORMAT_BLOCK (1 << 16)
void format_flush(GString *pending, size_t least, FILE *out);

// Refuses a file that has more metrics than any real one does.
bool format_check_metrics(size_t count, GError **error);

// A function known by its symbol, whose name is that demangled unless `options` say otherwise.
uint32_t format_add_function(struct profile *profile, struct function function,
			     const struct read_options *options);

// The location of a function that stands for frames not known, such as UNKNOWN_FRAME.
uint32_t format_add_placeholder(struct profile *profile, const char *name, uint32_t module);

// Where the cost of a sample with no frames goes.
uint32_t format_unknown_node(struct profile *profile);

// Reads a file of any format, gzipped or not, or standard input for "-". No sum over the result
// can overflow. The caller owns it.
struct profile *format_load(const char *path, const struct read_options *options, GError **error);
