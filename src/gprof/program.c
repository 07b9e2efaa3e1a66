#include "gprof/program.h"

#include "format/lines.h"
#include "format/source.h"
#include "symbols/address_table.h"
#include "symbols/cfi.h"

#define FUNCTION_ALIGNMENT 16

// Symbols that are not code, but tell how the program was made.
struct clues {
	uint64_t etext;
	bool starts_profiling, mingw, plain_main, underscored_main;
};

static void notice(struct clues *clues, const struct elf_symbol *symbol)
{
	const char *name = symbol->name;
	if (g_str_equal(name, "etext"))
		clues->etext = symbol->address;
	clues->starts_profiling |=
		g_str_equal(name, "__gmon_start__") || g_str_equal(name, "__eprol");
	clues->mingw |= g_str_has_prefix(name, "__mingw_");
	clues->plain_main |= g_str_equal(name, "main");
	clues->underscored_main |= g_str_equal(name, "_main");
}

// Section names, ARM's and RISC-V's mapping symbols, and old compilers' signatures.
static bool is_marker(const struct elf_symbol *symbol)
{
	return symbol->binding == STB_LOCAL && !symbol->size &&
	       (strchr(".$", symbol->name[0]) || strstr(symbol->name, "gnu_compiled") ||
		g_str_equal(symbol->name, "gcc2_compiled."));
}

static void collect_elf(struct program *program, GArray *symbols, struct clues *clues)
{
	struct elf_symbols walk = elf_symbols_begin_full(program->elf, program->debug);
	for (struct elf_symbol symbol; elf_symbols_next(&walk, &symbol);) {
		notice(clues, &symbol);
		bool label =
			symbol.type == STT_NOTYPE && (symbol.in_code || symbol.binding == STB_WEAK);
		if (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC ||
		    (label && !is_marker(&symbol)))
			g_array_append_val(symbols, symbol);
	}
}

uint8_t *program_read_file(const char *path, struct input *input, GError **error)
{
	g_autoptr(Source) source = source_open(path, error);
	uint8_t *data = source ? source_read_all(source, &input->size, error) : NULL;
	input->data = data;
	return data;
}

// "ADDRESS [SIZE] CLASS NAME", with perhaps a module or a source position after a tab. Returns the
// class, or 0 if the line is not of this form.
static char parse_nm_line(struct program *program, struct span line, struct elf_symbol *symbol)
{
	struct span address = span_take_word(&line), class = span_take_word(&line);
	if (span_size(address) == 1 && strchr("Uvw", *address.start))
		return 'U';
	if (span_size(class) > 1 && span_number(class, 16, &symbol->size))
		class = span_take_word(&line);
	if (!span_number(address, 16, &symbol->address) || span_size(class) != 1)
		return 0;
	const char *tab = memchr(line.start, '\t', span_size(line));
	symbol->name = g_string_chunk_insert_len(program->names, line.start,
						 (tab ? tab : line.end) - line.start);
	symbol->type = STT_FUNC;
	symbol->binding = *class.start == 't' ? STB_LOCAL : STB_GLOBAL;
	if (!program->elf)
		program->shape.word = span_size(address) > 8 ? 8 : 4;
	return *class.start;
}

static bool collect_nm(struct program *program, GArray *symbols, struct clues *clues,
		       GError **error)
{
	struct input input;
	g_autofree uint8_t *data = program_read_file(program->path, &input, error);
	if (!data)
		return false;
	if (memchr(data, 0, input.size))
		return fail(error, ERROR_DAMAGED, "not the output of nm, saved as UTF-8");
	struct lines lines = lines_start(&input);
	for (struct span line; lines_next_filled(&lines, &line);) {
		struct elf_symbol symbol = {.name = ""};
		char class = parse_nm_line(program, line, &symbol);
		if (!class && !span_ends(line, ":"))
			return lines_fail(&lines, line, "expected nm's ADDRESS CLASS NAME", error);
		notice(clues, &symbol);
		if (*symbol.name && strchr("TtWi", class) && !is_marker(&symbol))
			g_array_append_val(symbols, symbol);
	}
	// 32-bit Windows and Mach-O put an underscore before every C name.
	ARRAY_EACH(struct elf_symbol, symbol, symbols)
		if (clues->underscored_main && !clues->plain_main && symbol->name[0] == '_')
			symbol->name++;
	return true;
}

// Which of several names for one address gprof shows, and so which its users' symspecs give.
static unsigned gprof_preference(const struct elf_symbol *symbol)
{
	return (symbol->type != STT_GNU_IFUNC) << 4 | (symbol->binding != STB_LOCAL) << 3 |
	       (symbol->type != STT_NOTYPE) << 2 | (2 - MIN(strspn(symbol->name, "_"), 2));
}

static uint64_t routine_end(const struct program *program, const struct symbol *symbol,
			    uint64_t next)
{
	uint64_t end = symbol->address + symbol->size;
	if (symbol->size) // What is left up to an aligned neighbour is only padding.
		return end >= next || next - end <= -end % FUNCTION_ALIGNMENT ? next : end;
	if (!program->elf)
		return next;
	const struct elf_section *code = elf_file_code_at(program->elf, symbol->address);
	return code ? MIN(next, code->address + code->size) : symbol->address;
}

static void make_routines(struct program *program, GArray *symbols, const struct clues *clues)
{
	const struct symtab *symtab = program->symtab =
		symtab_from_symbols((void *)symbols->data, symbols->len);
	for (size_t i = 0; i < symtab->count; i++) {
		const struct symbol *symbol = &symtab->symbols[i];
		uint64_t next = i + 1 < symtab->count ? symbol[1].address : UINT64_MAX;
		if (clues->etext && !symbol->size)
			next = MAX(symbol->address, MIN(next, clues->etext));
		struct routine routine = {symbol->address, routine_end(program, symbol, next),
					  .owner = symbol->owner, .sized = symbol->size};
		g_array_append_val(program->routines, routine);
	}
	g_autofree unsigned *best = g_new0(unsigned, symtab->count);
	ARRAY_EACH(struct elf_symbol, symbol, symbols) {
		struct routine *routine =
			address_find(program->routines, sizeof(*routine), symbol->address);
		unsigned *preference = &best[routine - (struct routine *)program->routines->data];
		if (routine->symbol && gprof_preference(symbol) <= *preference)
			continue;
		*preference = gprof_preference(symbol);
		routine->symbol = symbol->name;
		routine->is_static = symbol->binding == STB_LOCAL;
		routine->is_function = symbol->type != STT_NOTYPE;
	}
}

// A symbol with no size, such as the start-up code's, would take in the stripped functions after
// it. Their unwind entries show where they begin.
static void bound_unsized(struct program *program)
{
	const struct elf_file *elf = program->elf;
	const struct elf_section *frames = elf ? elf_file_section(elf, ".eh_frame") : NULL;
	if (!frames || elf->big_endian || elf->address_size != 8)
		return;
	struct cfi_section section = {frames->data, frames->size, frames->address};
	struct cfi_entry entry;
	for (size_t offset = 0, at; cfi_next_entry(&section, &offset, &at, &entry);) {
		struct routine *routine =
			address_find(program->routines, sizeof(*routine), entry.start);
		if (routine && !routine->sized && entry.start > routine->start)
			routine->end = MIN(routine->end, entry.start);
	}
}

static bool open_elf(struct program *program, const char *exe, GError **error)
{
	program->elf = elf_file_open(exe, error);
	if (!program->elf)
		return false;
	program->text = elf_file_section(program->elf, ".text");
	program->debug = elf_file_open_debug(program->elf);
	program->shape.word = program->elf->address_size;
	program->shape.big_endian = program->elf->big_endian;
	return true;
}

struct program *program_open(const char *exe, const char *symbols_path, GError **error)
{
	g_autoptr(Program) program = g_new0(struct program, 1);
	program->routines = ARRAY_NEW(struct routine);
	program->names = g_string_chunk_new(4096);
	program->path = g_string_chunk_insert(program->names, symbols_path ? symbols_path : exe);
	if (exe && !open_elf(program, exe, error))
		return NULL;

	g_autoptr(GArray) symbols = ARRAY_NEW(struct elf_symbol);
	struct clues clues = {0};
	if (!symbols_path) {
		collect_elf(program, symbols, &clues);
	} else if (!collect_nm(program, symbols, &clues, error)) {
		g_prefix_error(error, "%s: ", source_name(symbols_path));
		return NULL;
	}
	if (!symbols->len) {
		fail(error, ERROR_USAGE, "%s has no function symbols: use the unstripped program",
		     program->path);
		return NULL;
	}
	make_routines(program, symbols, &clues);
	if (!symbols_path) {
		bound_unsized(program);
		program->map = source_map_new(program->elf, program->debug);
	}
	program->shape.narrow_counts = clues.mingw;
	program->sampled_end = clues.starts_profiling ? clues.etext : 0;
	return g_steal_pointer(&program);
}

void program_free(struct program *program)
{
	if (!program)
		return;
	source_map_free(program->map);
	symtab_free(program->symtab);
	elf_file_free(program->debug);
	elf_file_free(program->elf);
	g_string_chunk_free(program->names);
	g_array_unref(program->routines);
	g_free(program);
}

const struct routine *program_routine_at(const struct program *program, uint64_t address)
{
	const struct routine *routine = address_find(program->routines, sizeof(*routine), address);
	return routine && address < routine->end ? routine : NULL;
}
