// Shows what src/symbols knows of a file, for the tests and the benchmark.
//
//   name_addresses symbols FILE      address, size, name and owner's address of each function
//   name_addresses functions FILE    where each function is defined
//   name_addresses lines FILE        the frames at each address of standard input, laid out as by
//                                    `llvm-symbolizer --output-style=GNU --no-demangle -a`
//   name_addresses declarations FILE the same, with where inlined functions are declared
//   name_addresses address FILE NAME
//   name_addresses demangle          each line of standard input
#include "symbols/address_table.h"
#include "symbols/demangle.h"
#include "symbols/source_map.h"
#include "symbols/symtab.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_symbols(const struct symtab *symtab)
{
	for (size_t i = 0; i < symtab->count; i++) {
		const struct symbol *symbol = &symtab->symbols[i];
		printf("%" PRIx64 " %" PRIx64 " %s %" PRIx64 "\n", symbol->address, symbol->size,
		       symbol->name, symtab->symbols[symbol->owner].address);
	}
}

static void print_functions(const struct symtab *symtab, struct source_map *map)
{
	for (size_t i = 0; i < symtab->count; i++) {
		const char *file;
		uint32_t line;
		if (source_map_function(map, symtab->symbols[i].address, &file, &line))
			printf("%s %s:%u\n", symtab->symbols[i].name, file, line);
	}
}

static void print_frames(const struct symtab *symtab, struct source_map *map, bool declarations)
{
	for (char text[32]; fgets(text, sizeof(text), stdin);) {
		uint64_t address = strtoull(text, NULL, 16);
		size_t rank = address_rank(symtab->symbols, symtab->count, sizeof(struct symbol),
					   address);
		const char *function = rank ? symtab->symbols[rank - 1].name : "??";
		const struct source_frame *frame;
		fputs(text, stdout);
		for (size_t left = source_map_lookup(map, address, &frame); left; left--, frame++) {
			const char *file = declarations ? frame->decl_file : frame->file;
			printf("%s\n%s:%u\n", frame->symbol ? frame->symbol : function,
			       file ? file : "??", declarations ? frame->decl_line : frame->line);
		}
	}
}

static void print_demangled(void)
{
	g_autofree char *line = NULL;
	for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
		g_autofree char *name = demangle(g_strchomp(line));
		puts(name ? name : line);
	}
}

int main(int argc, char **argv)
{
	if (argc < 3) {
		print_demangled();
		return 0;
	}
	g_autoptr(GError) error = NULL;
	g_autoptr(ElfFile) file = elf_file_open(argv[2], &error);
	if (!file) {
		fprintf(stderr, "%s\n", error->message);
		return 1;
	}
	g_autoptr(ElfFile) debug = elf_file_open_debug(file);
	g_autoptr(Symtab) symtab = symtab_new(file, debug);
	g_autoptr(SourceMap) map = source_map_new(file, debug);
	if (g_str_equal(argv[1], "symbols"))
		print_symbols(symtab);
	else if (g_str_equal(argv[1], "functions"))
		print_functions(symtab, map);
	else if (g_str_equal(argv[1], "address") && argc > 3)
		printf("%" PRIx64 "\n", elf_file_symbol_address(file, argv[3]));
	else
		print_frames(symtab, map, g_str_equal(argv[1], "declarations"));
	return 0;
}
