#include "symbols/symtab.h"

#include "symbols/address_table.h"
#include "util/array.h"

// What makes an alias the worse name for its address, the gravest first.
enum demerit {
	DEMERIT_UNSIZED = 1 << 7,
	DEMERIT_IFUNC = 1 << 6, // The code at its address only chooses the function of that name.
	DEMERIT_LOCAL = 1 << 5,
	DEMERIT_OLD_VERSION = 1 << 4,
	DEMERIT_UNDERSCORE = 1 << 1, // For each of up to seven.
	DEMERIT_WEAK = 1,
};

struct alias {
	uint64_t address, size;
	const char *name;
	uint32_t length; // Up to any @VERSION.
	uint32_t source : 24, demerits : 8;
};

// A function's cold part, and the best candidate so far for that function.
struct cold_part {
	struct alias stem; // The part, with the length of the function's name.
	const struct alias *owner;
	unsigned rivals;	// Other functions that are as likely as `owner`.
	struct cold_part *next; // With the same stem.
};

static struct alias make_alias(const struct elf_symbol *symbol)
{
	const char *end = strchrnul(symbol->name, '@');
	bool old_version = symbol->old_version || (end[0] && end[1] != '@');
	unsigned underscores = 0;
	while (underscores < 7 && symbol->name[underscores] == '_')
		underscores++;
	return (struct alias){
		.address = symbol->address,
		.size = symbol->size,
		.name = symbol->name,
		.length = end - symbol->name,
		.source = symbol->source,
		.demerits = (symbol->size ? 0 : DEMERIT_UNSIZED) |
			    (symbol->type == STT_GNU_IFUNC ? DEMERIT_IFUNC : 0) |
			    (symbol->binding == STB_LOCAL ? DEMERIT_LOCAL : 0) |
			    (old_version ? DEMERIT_OLD_VERSION : 0) |
			    underscores * DEMERIT_UNDERSCORE |
			    (symbol->binding == STB_WEAK ? DEMERIT_WEAK : 0),
	};
}

static bool is_better(const struct alias *a, const struct alias *b)
{
	if (a->demerits != b->demerits)
		return a->demerits < b->demerits;
	if (a->length != b->length)
		return a->length < b->length;
	return memcmp(a->name, b->name, a->length) < 0;
}

// The length of `f` in `f.cold`, `f.cold.N` or BOLT's `f.warm`, or else 0.
static uint32_t cold_stem_length(const struct alias *alias)
{
	const uint32_t suffix = strlen(".cold");
	uint32_t end = alias->length;
	while (end && g_ascii_isdigit(alias->name[end - 1]))
		end--;
	if (end < alias->length && (!end || alias->name[--end] != '.'))
		return 0;
	if (end <= suffix)
		return 0;
	const char *tail = alias->name + end - suffix;
	return !memcmp(tail, ".cold", suffix) || !memcmp(tail, ".warm", suffix) ? end - suffix : 0;
}

// Takes a word at a time: g_str_hash would spend 10 ms on a large C++ program's names.
static guint hash_name(const void *key)
{
	const struct alias *alias = key;
	uint64_t hash = alias->length;
	uint32_t at = 0;
	for (uint64_t word; at + sizeof(word) <= alias->length; at += sizeof(word)) {
		memcpy(&word, alias->name + at, sizeof(word));
		hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
	}
	for (; at < alias->length; at++)
		hash = hash * 33 + (uint8_t)alias->name[at];
	return hash ^ hash >> 32;
}

static gboolean same_name(const void *key, const void *other)
{
	const struct alias *a = key, *b = other;
	return a->length == b->length && !memcmp(a->name, b->name, a->length);
}

// A static of the part's own file comes first, and then a global. Linkers turn hidden globals into
// locals of some other file, so those come last.
static int kinship(const struct cold_part *part, const struct alias *function)
{
	if (!(function->demerits & DEMERIT_LOCAL))
		return 1;
	return function->source == part->stem.source ? 2 : 0;
}

static void offer_owner(struct cold_part *part, const struct alias *function)
{
	int gain = part->owner ? kinship(part, function) - kinship(part, part->owner) : 1;
	if (gain > 0) {
		part->owner = function;
		part->rivals = 0;
	} else if (gain == 0 && function->address != part->owner->address) {
		part->rivals++;
	}
}

static uint32_t index_of(const struct symtab *symtab, uint64_t address)
{
	return address_rank(symtab->symbols, symtab->count, sizeof(struct symbol), address) - 1;
}

// A part may be named after any alias of its function, so all aliases are offered.
static void join_cold_parts(struct symtab *symtab, GArray *parts, const struct alias *aliases,
			    size_t count)
{
	g_autoptr(GHashTable) by_stem = g_hash_table_new(hash_name, same_name);
	ARRAY_EACH(struct cold_part, part, parts) {
		part->next = g_hash_table_lookup(by_stem, part);
		g_hash_table_add(by_stem, part);
	}
	for (size_t i = 0; parts->len && i < count; i++)
		for (struct cold_part *part = g_hash_table_lookup(by_stem, &aliases[i]); part;
		     part = part->next)
			offer_owner(part, &aliases[i]);
	ARRAY_EACH(struct cold_part, part, parts)
		if (part->owner && !part->rivals)
			symtab->symbols[index_of(symtab, part->stem.address)].owner =
				index_of(symtab, part->owner->address);
}

static size_t collect(struct elf_symbols *walk, struct alias *aliases)
{
	size_t count = 0;
	for (struct elf_symbol symbol; elf_symbols_next(walk, &symbol);)
		if (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC)
			aliases[count++] = make_alias(&symbol);
	return count;
}

static struct symtab *choose_aliases(struct alias *aliases, size_t count)
{
	address_sort(aliases, count, sizeof(*aliases));

	struct symtab *symtab = g_new0(struct symtab, 1);
	symtab->symbols = g_new(struct symbol, count);
	symtab->names = g_string_chunk_new(4096);
	g_autoptr(GArray) parts = ARRAY_NEW(struct cold_part);
	for (size_t i = 0; i < count;) {
		const struct alias *best = &aliases[i];
		while (++i < count && aliases[i].address == best->address)
			if (is_better(&aliases[i], best))
				best = &aliases[i];
		const char *name = best->name;
		if (name[best->length])
			name = g_string_chunk_insert_len(symtab->names, name, best->length);
		symtab->symbols[symtab->count] =
			(struct symbol){best->address, best->size, name, symtab->count};
		symtab->count++;

		struct cold_part part = {.stem = *best};
		part.stem.length = cold_stem_length(best);
		if (part.stem.length)
			g_array_append_val(parts, part);
	}
	join_cold_parts(symtab, parts, aliases, count);
	return symtab;
}

struct symtab *symtab_new(const struct elf_file *file, const struct elf_file *debug)
{
	struct elf_symbols full = elf_symbols_begin_full(file, debug);
	struct elf_symbols dynamic = elf_symbols_begin(file, file, SHT_DYNSYM);
	g_autofree struct alias *aliases = g_new(struct alias, full.count + dynamic.count + 1);
	size_t count = collect(&full, aliases);
	count += collect(&dynamic, aliases + count);
	return choose_aliases(aliases, count);
}

struct symtab *symtab_from_symbols(const struct elf_symbol *symbols, size_t count)
{
	g_autofree struct alias *aliases = g_new(struct alias, count);
	for (size_t i = 0; i < count; i++)
		aliases[i] = make_alias(&symbols[i]);
	return choose_aliases(aliases, count);
}

void symtab_free(struct symtab *symtab)
{
	if (!symtab)
		return;
	g_string_chunk_free(symtab->names);
	g_free(symtab->symbols);
	g_free(symtab);
}

uint64_t elf_file_symbol_address(const struct elf_file *file, const char *name)
{
	static const uint32_t tables[] = {SHT_DYNSYM, SHT_SYMTAB};
	size_t length = strlen(name);
	uint64_t old_address = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
		struct elf_symbols walk = elf_symbols_begin(file, file, tables[i]);
		for (struct elf_symbol symbol; elf_symbols_next(&walk, &symbol);) {
			if (strncmp(symbol.name, name, length) != 0)
				continue;
			struct alias alias = make_alias(&symbol);
			if (alias.length == length && !(alias.demerits & DEMERIT_OLD_VERSION))
				return alias.address;
			if (alias.length == length)
				old_address = alias.address;
		}
	}
	return old_address;
}
