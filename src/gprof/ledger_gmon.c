// Gives the addresses of a gmon.out file to functions or lines.
#include "gprof/ledger.h"
#include "gprof/machine_code.h"
#include "symbols/address_table.h"

#include <math.h>

// The addresses from `start` up to the next span. Spans cover all of memory.
struct code_span {
	uint64_t start;
	uint32_t entry; // PROFILE_NONE if the code has no name.
};

struct builder {
	struct ledger *ledger;
	const struct program *program;
	const struct ledger_options *options;
	GArray *spans;
	uint32_t unknown, plt; // Entries, made when first needed.
};

static void add_span(struct builder *builder, uint64_t start, uint32_t entry)
{
	GArray *spans = builder->spans;
	if (ARRAY_AT(struct code_span, spans, spans->len - 1)->start == start)
		g_array_set_size(spans, spans->len - 1);
	struct code_span span = {start, entry};
	g_array_append_val(spans, span);
}

static bool same_line(const struct entry *a, const struct entry *b)
{
	return a->line == b->line && !g_strcmp0(a->file, b->file) &&
	       g_str_equal(a->symbol, b->symbol);
}

// Adds the runs of lines in a routine, the first of which is `head` if the function starts here.
static void add_lines(struct builder *builder, const struct routine *routine, uint32_t head)
{
	struct ledger *ledger = builder->ledger;
	struct entry function = *ledger_locate(ledger, head), last = function;
	for (uint64_t at = routine->start; at < routine->end;
	     at = source_map_next_change(ledger->map, at)) {
		const struct source_frame *frame;
		source_map_lookup(ledger->map, at, &frame);
		struct entry entry = {frame->symbol ? frame->symbol : function.symbol,
				      frame->file,
				      at,
				      .line = frame->line,
				      .head = head,
				      .is_static = function.is_static,
				      .located = true};
		bool merges = builder->options->grain == GRAIN_LINE && same_line(&entry, &last);
		if (at == function.address || !entry.file || merges)
			continue;
		add_span(builder, at, ledger_add_entry(ledger, entry));
		last = entry;
	}
}

static bool is_dropped(const struct builder *builder, const struct routine *routine)
{
	return routine->is_static && (builder->options->drop_statics ||
				      (builder->options->drop_labels && !routine->is_function));
}

static void add_routines(struct builder *builder)
{
	const struct routine *routines = (void *)builder->program->routines->data;
	uint32_t count = builder->program->routines->len, kept = PROFILE_NONE;
	g_autofree uint32_t *heads = indices_new(count);
	for (uint32_t i = 0; i < count; i++) {
		const struct routine *routine = &routines[i];
		// gprof's line mode loses its last symbol, which is data_start, and ranks follow
		// from that.
		bool lost = builder->ledger->by_line && i + 1 == count &&
			    routine->start == routine->end;
		if (routine->owner == i && !lost && !is_dropped(builder, routine))
			kept = ledger_add_entry(builder->ledger,
						(struct entry){routine->symbol,
							       .address = routine->start,
							       .head = PROFILE_NONE,
							       .is_static = routine->is_static});
		heads[i] = kept;
	}
	for (uint32_t i = 0; i < count; i++) {
		uint32_t head = heads[routines[i].owner];
		add_span(builder, routines[i].start, head);
		if (builder->options->grain != GRAIN_FUNCTION && builder->ledger->map &&
		    head != PROFILE_NONE)
			add_lines(builder, &routines[i], head);
		add_span(builder, routines[i].end, PROFILE_NONE);
	}
}

static uint32_t unnamed_entry(struct builder *builder, uint64_t address)
{
	const struct elf_file *elf = builder->program->elf;
	const struct elf_section *code = elf ? elf_file_code_at(elf, address) : NULL;
	bool in_plt =
		code && (g_str_has_prefix(code->name, ".plt") || g_str_equal(code->name, ".iplt"));
	uint32_t *entry = in_plt ? &builder->plt : &builder->unknown;
	if (*entry == PROFILE_NONE)
		*entry = ledger_add_entry(builder->ledger,
					  (struct entry){in_plt ? "[plt]" : UNKNOWN_FRAME,
							 .head = PROFILE_NONE,
							 .is_placeholder = true, .located = true});
	return *entry;
}

static uint32_t entry_at(struct builder *builder, uint64_t address)
{
	const struct code_span *span = address_find(builder->spans, sizeof(*span), address);
	return span->entry == PROFILE_NONE ? unnamed_entry(builder, address) : span->entry;
}

// Shares a bin among the named code in it, by overlap. As in gprof, the unit is two bytes.
static void add_bin(struct builder *builder, uint64_t start, uint64_t end, double samples)
{
	const struct code_span *first = address_find(builder->spans, sizeof(*first), start | 1);
	const struct code_span *last =
		address_find(builder->spans, sizeof(*last), MAX(end - 1, start | 1));
	uint64_t low = start / 2, high = MAX(end / 2, low + 1);
	for (const struct code_span *span = first; span <= last; span++) {
		uint64_t from = MAX(span->start / 2, low),
			 to = span < last ? span[1].start / 2 : high;
		if (from >= to)
			continue;
		uint32_t entry = span->entry;
		if (entry == PROFILE_NONE)
			entry = unnamed_entry(builder, MAX(start, span->start));
		ledger_entry(builder->ledger, entry)->samples +=
			(double)(to - from) * samples / (double)(high - low);
	}
}

static void add_histograms(struct builder *builder, const struct gmon *gmon)
{
	struct ledger *ledger = builder->ledger;
	ARRAY_EACH(struct gmon_histogram, histogram, gmon->histograms) {
		if (!ledger->has_samples) {
			ledger->rate = histogram->rate;
			ledger->bin_size = llround((double)(histogram->high - histogram->low) /
						   histogram->bin_count);
		}
		ledger->has_samples = true;
		double weight = ledger->rate / histogram->rate;
		for (uint32_t i = 0; i < histogram->bin_count; i++)
			if (histogram->bins[i])
				add_bin(builder, gmon_bin_start(histogram, i),
					gmon_bin_start(histogram, i + 1),
					weight * (double)histogram->bins[i]);
	}
}

// glibc rounds return addresses down to two words from the start of the code. Returns that size,
// or 0 if these were not rounded.
static uint64_t bucket_size(const struct gmon *gmon, const struct program *program)
{
	const struct gmon_histogram *histogram = (void *)gmon->histograms->data;
	if (!gmon->histograms->len || !gmon_from_runtime(histogram))
		return 0;
	uint64_t size = 2 * (uint64_t)program->shape.word;
	ARRAY_EACH(struct gmon_arc, arc, gmon->arcs)
		if ((arc->from - histogram->low) % size)
			return 0;
	return size;
}

// A rounded address often lies on an earlier line, and can lie in the function before. The code
// shows where a direct call really is.
static uint64_t call_site(const struct program *program, const struct gmon_arc *arc,
			  uint64_t bucket)
{
	const struct routine *callee = program_routine_at(program, arc->to);
	for (uint64_t i = 0; callee && i < bucket; i++)
		if (machine_code_call_before(program, arc->from + i) == callee->start)
			return arc->from + i - 1;
	return arc->from;
}

static void add_arcs(struct builder *builder, const struct gmon *gmon)
{
	const struct program *program = builder->program;
	uint64_t bucket = machine_code_known(program) ? bucket_size(gmon, program) : 0;
	ARRAY_EACH(struct gmon_arc, arc, gmon->arcs) {
		uint32_t caller = entry_at(builder, call_site(program, arc, bucket));
		uint32_t callee = entry_at(builder, arc->to);
		callee = ledger_entry(builder->ledger, callee)->head;
		ledger_link(builder->ledger, caller, callee)->count += arc->count;
	}
}

static void scan_calls(struct builder *builder)
{
	const struct program *program = builder->program;
	ARRAY_EACH(struct routine, routine, program->routines) {
		for (uint64_t at = routine->start; at < routine->end; at++) {
			uint64_t target = machine_code_call_before(program, at + 1);
			const struct routine *called =
				target ? program_routine_at(program, target) : NULL;
			if (!called || called->start != target || is_dropped(builder, called))
				continue;
			uint32_t caller = entry_at(builder, at), callee = entry_at(builder, target);
			ledger_link(builder->ledger, caller,
				    ledger_entry(builder->ledger, callee)->head);
		}
	}
}

struct ledger *ledger_from_gmon(const struct gmon *gmon, const struct program *program,
				const struct ledger_options *options)
{
	struct ledger *ledger = ledger_new();
	ledger->by_line = options->grain != GRAIN_FUNCTION;
	ledger->has_links = gmon->arcs->len;
	ledger->unit = gmon->unit;
	ledger->unit_letter = gmon->unit_letter;
	ledger->map = program->map;

	g_autoptr(GArray) spans = ARRAY_NEW(struct code_span);
	g_array_append_vals(spans, &(struct code_span){0, PROFILE_NONE}, 1);
	struct builder builder = {ledger, program, options, spans, PROFILE_NONE, PROFILE_NONE};
	add_routines(&builder);
	add_histograms(&builder, gmon);
	add_arcs(&builder, gmon);
	if (options->scan_calls)
		scan_calls(&builder);
	ARRAY_EACH(struct gmon_block, counted, gmon->blocks) {
		struct block block = {counted->address, counted->count,
				      entry_at(&builder, counted->address)};
		g_array_append_val(ledger->blocks, block);
	}
	address_sort(ledger->blocks->data, ledger->blocks->len, sizeof(struct block));
	return ledger;
}
