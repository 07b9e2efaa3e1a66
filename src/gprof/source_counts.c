// Counts by source position: their list, and the source text with them in its margin.
#include "format/lines.h"
#include "gprof/listing.h"
#include "util/output.h"
#include "util/text.h"

#include <inttypes.h>

#define MARGIN 16
#define ARROW " -> "

static int compare_positions(const void *left, const void *right, void *context)
{
	const struct entry *a = ledger_entry(context, *(const uint32_t *)left);
	const struct entry *b = ledger_entry(context, *(const uint32_t *)right);
	return g_strcmp0(a->file, b->file) ?: COMPARE(a->line, b->line) ?: COMPARE(a->address, b->address);
}

// The entries that a report takes, located, and sorted by file, line and address.
static GArray *entries_by_position(const struct listing *listing, enum purpose purpose)
{
	GArray *entries = ARRAY_NEW(uint32_t);
	for (uint32_t i = 0; i < listing->ledger->entries->len; i++) {
		if (selection_takes(listing->selection, purpose, i, false)) {
			ledger_locate(listing->ledger, i);
			g_array_append_val(entries, i);
		}
	}
	g_array_sort_with_data(entries, compare_positions, (void *)listing->ledger);
	return entries;
}

// Each entry's blocks, as a chain through the ledger's. Only line mode has any.
struct block_chains {
	uint32_t *first, *next;
};

static struct block_chains chain_blocks(const struct ledger *ledger)
{
	struct block_chains chains = {indices_new(ledger->entries->len),
				      indices_new(ledger->blocks->len)};
	for (uint32_t i = ledger->by_line ? ledger->blocks->len : 0; i--;) {
		uint32_t *first = &chains.first[ARRAY_AT(struct block, ledger->blocks, i)->entry];
		chains.next[i] = *first;
		*first = i;
	}
	return chains;
}

static void block_chains_clear(struct block_chains *chains)
{
	g_free(chains->first);
	g_free(chains->next);
}

typedef struct block_chains BlockChains;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BlockChains, block_chains_clear)

static void print_count(const struct listing *listing, const struct entry *entry, uint64_t address,
			uint64_t count)
{
	if (!count && !listing->options->unused)
		return;
	listing_print_text(listing, entry->file ? entry->file : "<unknown>");
	fprintf(listing->out, ":%" PRIu32 ": (", entry->line);
	listing_print_text(listing, entry->symbol);
	fprintf(listing->out, ":0x%" PRIx64 ") %" PRIu64 " executions\n", address, count);
}

void listing_counts(struct listing *listing)
{
	listing_new_page(listing);
	const struct ledger *ledger = listing->ledger;
	g_autoptr(GArray) entries = entries_by_position(listing, FOR_COUNTS);
	g_auto(BlockChains) chains = chain_blocks(ledger);
	ARRAY_EACH(uint32_t, index, entries) {
		const struct entry *entry = ledger_entry(ledger, *index);
		print_count(listing, entry, entry->address, listing->flow->tiers[*index].calls);
		for (uint32_t i = chains.first[*index]; i != PROFILE_NONE; i = chains.next[i]) {
			const struct block *block = ARRAY_AT(struct block, ledger->blocks, i);
			print_count(listing, entry, block->address, block->count);
		}
	}
}

// A line that has code.
struct code_line {
	uint32_t number;
	uint32_t entry; // Its first.
	uint64_t calls; // Of the functions that start on it.
};

struct annotator {
	const struct listing *listing;
	struct block_chains chains;
	FILE *out;
	GString *counts;
	uint64_t current;  // The count of the last block, which lines after it share.
	uint64_t printed;  // The last count that was printed.
	uint32_t executed; // Lines of this file.
};

static void add_count(struct annotator *annotator, uint64_t count)
{
	g_string_append_printf(annotator->counts, "%s%" PRIu64, annotator->counts->len ? "," : "",
			       count);
	annotator->current = annotator->printed = count;
}

// Fills `counts` with those of the function and the blocks that start on a line, and returns their
// sum.
static uint64_t list_counts(struct annotator *annotator, const struct code_line *line)
{
	const struct ledger *ledger = annotator->listing->ledger;
	const struct entry *entry = ledger_entry(ledger, line->entry);
	bool all_lines = annotator->listing->options->all_lines;
	uint32_t first = annotator->chains.first[line->entry];
	bool continues = first == PROFILE_NONE ||
			 ARRAY_AT(struct block, ledger->blocks, first)->address > entry->address;
	if (entry->head == line->entry)
		add_count(annotator, line->calls);
	else if (all_lines && continues)
		add_count(annotator, annotator->current);
	uint64_t sum = annotator->counts->len ? annotator->current : 0;
	for (uint32_t i = first; i != PROFILE_NONE; i = annotator->chains.next[i]) {
		uint64_t count = annotator->current =
			ARRAY_AT(struct block, ledger->blocks, i)->count;
		sum += count;
		if (!all_lines || count != annotator->printed)
			add_count(annotator, count);
	}
	if (all_lines && !annotator->counts->len)
		add_count(annotator, annotator->current);
	return sum;
}

static void print_margin(struct annotator *annotator, const struct code_line *line)
{
	GString *counts = g_string_truncate(annotator->counts, 0);
	uint64_t sum = line ? list_counts(annotator, line) : 0;
	annotator->executed += sum > 0;
	if (counts->len && sum < annotator->listing->options->least_count)
		g_string_assign(counts, "#####");
	fprintf(annotator->out, "%*s", MARGIN,
		counts->len ? g_string_append(counts, ARROW)->str : "");
}

// Source text keeps its tabs and form feeds, but cannot steer a terminal.
static void print_source_line(FILE *out, struct span text, GString *scratch)
{
	while (text.start < text.end) {
		struct span run = {text.start, text.start};
		while (run.end < text.end && *run.end != '\t' && *run.end != '\f')
			run.end++;
		g_autofree char *printable = text_printable(span_string(run, scratch));
		fputs(printable, out);
		text.start = run.end;
		if (text.start < text.end)
			putc(*text.start++, out);
	}
	putc('\n', out);
}

static void print_text(struct annotator *annotator, const struct input *source, const GArray *code)
{
	g_autoptr(GString) scratch = g_string_new(NULL);
	struct lines lines = lines_start(source);
	uint32_t next = 0;
	for (struct span text; lines_next(&lines, &text);) {
		bool has_code = next < code->len &&
				ARRAY_AT(struct code_line, code, next)->number == lines.number;
		print_margin(annotator, has_code ? ARRAY_AT(struct code_line, code, next++) : NULL);
		print_source_line(annotator->out, text, scratch);
	}
}

static int compare_calls(const void *left, const void *right)
{
	return COMPARE(((const struct code_line *)right)->calls,
		       ((const struct code_line *)left)->calls);
}

static uint64_t sum_calls(const GArray *code)
{
	uint64_t calls = 0;
	ARRAY_EACH(struct code_line, line, code)
		calls += line->calls;
	return calls;
}

static void print_summary(const struct annotator *annotator, GArray *code)
{
	FILE *out = annotator->out;
	unsigned top = annotator->listing->options->top_lines;
	if (top)
		fprintf(out, "\n\nTop %u Lines:\n\n     Line      Count\n\n", top);
	g_array_sort(code, compare_calls);
	ARRAY_EACH(struct code_line, line, code)
		if (line->calls && line - (struct code_line *)code->data < top)
			fprintf(out, "%9" PRIu32 " %10" PRIu64 "\n", line->number, line->calls);
	uint64_t calls = sum_calls(code);
	fprintf(out,
		"\nExecution Summary:\n\n"
		"%9u   Executable lines in this file\n"
		"%9" PRIu32 "   Lines executed\n"
		"%9.2f   Percent of the file executed\n\n"
		"%9" PRIu64 "   Total number of line executions\n"
		"%9.2f   Average executions per line\n",
		code->len, annotator->executed, 100.0 * annotator->executed / code->len, calls,
		(double)calls / code->len);
}

static GMappedFile *open_regular(const char *path)
{
	return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, FALSE, NULL)
							 : NULL;
}

// Tries the path itself, then below each folder, then the bare name in each.
static GMappedFile *find_source(const char *path, const GPtrArray *folders)
{
	GMappedFile *found = open_regular(path);
	const char *names[] = {path, text_basename(path)};
	for (size_t name = 0; name < G_N_ELEMENTS(names); name++) {
		for (size_t i = 0; !found && i < folders->len; i++) {
			g_autofree char *moved =
				g_build_filename(folders->pdata[i], names[name], NULL);
			found = open_regular(moved);
		}
	}
	return found;
}

static bool annotate_file(struct listing *listing, struct annotator *annotator, const char *path,
			  GMappedFile *source, GArray *code, bool separate, GError **error)
{
	g_autofree char *name = g_strconcat(text_basename(path), "-ann", NULL);
	g_autoptr(Output) output = separate ? output_open(name, error) : NULL;
	if (separate && !output)
		return false;
	if (!separate) {
		if (annotator->out)
			putc('\n', listing->out);
		listing_new_page(listing);
		fputs("*** File ", listing->out);
		listing_print_text(listing, path);
		fputs(":\n", listing->out);
	}
	annotator->out = separate ? output->stream : listing->out;
	annotator->executed = 0;
	const char *text = g_mapped_file_get_contents(source);
	print_text(annotator,
		   &(struct input){(const uint8_t *)(text ? text : ""),
				   g_mapped_file_get_length(source)},
		   code);
	print_summary(annotator, code);
	return !separate || output_commit(output, false, error);
}

// Gathers the lines of the file of the entry at `*next`, and steps past its entries.
static const char *take_file(const struct listing *listing, const GArray *entries, uint32_t *next,
			     GArray *code)
{
	const char *path =
		ledger_entry(listing->ledger, g_array_index(entries, uint32_t, *next))->file;
	g_array_set_size(code, 0);
	for (uint32_t last = 0; *next < entries->len; ++*next) {
		uint32_t index = g_array_index(entries, uint32_t, *next);
		const struct entry *entry = ledger_entry(listing->ledger, index);
		if (g_strcmp0(entry->file, path) != 0)
			break;
		if (entry->line != last)
			g_array_append_vals(code, &(struct code_line){entry->line, index}, 1);
		last = entry->line;
		if (last)
			ARRAY_AT(struct code_line, code, code->len - 1)->calls +=
				listing->flow->tiers[index].calls;
	}
	return path;
}

bool listing_annotated_source(struct listing *listing, bool separate, GPtrArray *missing,
			      GError **error)
{
	g_autoptr(GArray) entries = entries_by_position(listing, FOR_ANNOTATION);
	g_auto(BlockChains) chains = chain_blocks(listing->ledger);
	g_autoptr(GString) counts = g_string_new(NULL);
	g_autoptr(GArray) code = ARRAY_NEW(struct code_line);
	struct annotator annotator = {listing, chains, .counts = counts};
	for (uint32_t next = 0; next < entries->len;) {
		const char *path = take_file(listing, entries, &next, code);
		bool used = listing->options->unused;
		ARRAY_EACH(struct code_line, line, code)
			used |= line->calls || chains.first[line->entry] != PROFILE_NONE;
		if (!path || !code->len || !used)
			continue;
		g_autoptr(GMappedFile) source = find_source(path, listing->options->source_folders);
		if (!source)
			g_ptr_array_add(missing, (char *)path);
		else if (!annotate_file(listing, &annotator, path, source, code, separate, error))
			return false;
	}
	return true;
}
