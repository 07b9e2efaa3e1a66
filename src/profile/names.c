#include "profile/names.h"

#include "util/text.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define ANONYMOUS "(anonymous namespace)"

// The length of the token at `at` if it holds brackets or spaces that mean nothing, or else 0.
static size_t opaque_length(const char *name, const char *at)
{
	if (*at == '(')
		return g_str_has_prefix(at, ANONYMOUS) ? strlen(ANONYMOUS) : 0;
	if (*at == '-')
		return at[1] == '>' ? 2 : 0;
	if (*at != 'o' || strncmp(at, "operator", 8) != 0 ||
	    (at > name && (g_ascii_isalnum(at[-1]) || at[-1] == '_')))
		return 0;
	if (at[8] == '(' && at[9] == ')')
		return 10;
	if (at[8] == ' ')
		return 8 + strcspn(at + 8, "(<");
	// The demangler leaves a space between `operator<` and its template arguments.
	size_t length = 8 + (at[8] == '<' ? strspn(at + 8, "<=") : strspn(at + 8, ">=-"));
	return length + (at[length] == ' ' && at[length + 1] == '<') +
	       (at[length] == '>' && at[length - 1] == '=');
}

// Steps over one character, opaque token or bracketed group.
static const char *step(const char *name, const char *at)
{
	int depth = 0;
	do {
		size_t opaque = opaque_length(name, at);
		if (!opaque)
			depth += (strchr("(<{[", *at) != NULL) - (strchr(")>}]", *at) != NULL);
		at += opaque ?: 1;
	} while (*at && depth > 0);
	return at;
}

char *name_without_signature(const char *name)
{
	// Parameters are the last group in parentheses that no scope follows. Go's receivers, as in
	// `os.(*File).Read`, come after a dot.
	const char *start = name, *word = name, *parameters = NULL;
	for (const char *at = name; *at; at = step(name, at)) {
		if (*at == '(' && at > name && !strchr(". ", at[-1]) && !opaque_length(name, at)) {
			parameters = at;
			start = word;
		} else if (at[0] == ':' && at[1] == ':') {
			parameters = NULL;
		} else if (*at == ' ' && at > name && at[-1] != ')') {
			word = at + 1;
		}
	}
	if (!parameters)
		return g_strdup(name);
	// Only a template's name has a return type. Other words before a name, as in "virtual thunk
	// to", are part of it.
	if (parameters[-1] != '>')
		start = name;
	g_autofree char *bare = g_strndup(start, parameters - start);
	return g_strconcat(bare, strstr(parameters, " [clone "), NULL);
}

char *name_without_templates(const char *name, const char *mark)
{
	GString *out = g_string_new(NULL);
	for (const char *at = name; *at;) {
		// A bracket that opens a name is Rust's `<Type as Trait>`, which says the most.
		bool arguments = *at == '<' && at > name;
		const char *next = arguments ? step(name, at) : at + (opaque_length(name, at) ?: 1);
		if (arguments)
			g_string_append(out, mark);
		else
			g_string_append_len(out, at, next - at);
		at = next;
	}
	return g_string_free(out, FALSE);
}

char *name_without_clones(const char *name)
{
	static const char *const kinds[] = {".isra",   ".constprop",  ".lto_priv",    ".llvm",
					    ".__uniq", ".localalias", ".specialized", ".part"};
	GString *out = g_string_new(NULL);
	for (const char *at = name; *at;) {
		size_t length = 0;
		for (size_t i = 0; *at == '.' && i < G_N_ELEMENTS(kinds); i++)
			if (g_str_has_prefix(at, kinds[i]) && strchr(".]", at[strlen(kinds[i])]))
				length = strlen(kinds[i]);
		if (!length) {
			g_string_append_c(out, *at++);
			continue;
		}
		if (g_str_has_prefix(at, ".part"))
			g_string_append(out, ".part");
		for (at += length; at[0] == '.' && g_ascii_isdigit(at[1]);)
			at += 1 + strspn(at + 1, "0123456789");
	}
	g_string_replace(out, " [clone ]", "", 0);
	return g_string_free(out, FALSE);
}

// Removes the arguments that standard templates take by default, and the library's own scopes.
static char *plain_spelling(const char *name)
{
	static const char *const defaults[] = {", std::allocator<",	 ", std::char_traits<",
					       ", std::default_delete<", ", std::less<",
					       ", std::hash<",		 ", std::equal_to<"};
	static const char *const spellings[][2] = {
		{"::__cxx11::", "::"},
		{"::__1::", "::"},
		{"[abi:cxx11]", ""},
		{ANONYMOUS "::", ""},
		{" >", ">"},
		{"basic_string<char>", "string"},
		{"basic_string_view<char>", "string_view"},
		{"basic_ostream<char>", "ostream"},
		{"basic_istream<char>", "istream"},
	};
	g_autoptr(GString) known = g_string_new(name);
	for (size_t i = 0; i < 2; i++)
		g_string_replace(known, spellings[i][0], spellings[i][1], 0);
	GString *out = g_string_new(NULL);
	for (const char *at = known->str; *at;) {
		size_t length = 0;
		for (size_t i = 0; *at == ',' && i < G_N_ELEMENTS(defaults); i++)
			if (g_str_has_prefix(at, defaults[i]))
				length = strlen(defaults[i]);
		if (length)
			at = step(known->str, at + length - 1);
		else
			g_string_append_c(out, *at++);
	}
	for (size_t i = 2; i < G_N_ELEMENTS(spellings); i++)
		g_string_replace(out, spellings[i][0], spellings[i][1], 0);
	return g_string_free(out, FALSE);
}

// Drops outer scopes until the name fits, or has none left.
static char *without_scopes(const char *name, int width)
{
	const char *kept = name;
	int excess = text_width(name) + text_width(text_ellipsis()) - width;
	for (const char *at = name; *at && excess > 0; at = step(name, at)) {
		if (at[0] == ':' && at[1] == ':') {
			excess -= (int)g_utf8_pointer_to_offset(kept, at + 2);
			kept = at + 2;
		}
	}
	return g_strconcat(kept == name ? "" : text_ellipsis(), kept, NULL);
}

static char *without_clone_words(const char *name)
{
	g_autofree char *bare = name_without_signature(name);
	char *clones = strstr(bare, " [clone ");
	if (!clones)
		return g_steal_pointer(&bare);
	GString *suffix = g_string_new(clones);
	g_string_replace(suffix, " [clone ", "", 0);
	g_string_replace(suffix, "]", "", 0);
	return g_string_free(g_string_prepend_len(suffix, bare, clones - bare), FALSE);
}

static char *with_marked_templates(const char *name)
{
	return name_without_templates(name, text_symbol("<…>", "<..>"));
}

static char *with_no_templates(const char *name)
{
	return name_without_templates(name, "");
}

static char *with_marked_clones(const char *name)
{
	g_autofree char *origin = name_without_clones(name);
	return g_strconcat(origin, g_str_equal(origin, name) ? "" : text_ellipsis(), NULL);
}

char *name_shorten(const char *name, int width)
{
	static char *(*const stages[])(const char *) = {without_clone_words, with_marked_templates,
							with_no_templates, with_marked_clones};
	g_autofree char *printable = text_printable(name);
	g_autofree char *text =
		strstr(printable, "::") || strchr(printable, '<') || strstr(printable, "[abi:")
			? plain_spelling(printable)
			: g_steal_pointer(&printable);
	for (size_t i = 0; text_width(text) > width; i++) {
		if (i == G_N_ELEMENTS(stages)) {
			g_autofree char *local = without_scopes(text, width);
			return text_fit(local, width);
		}
		g_autofree char *longer = text;
		text = stages[i](longer);
	}
	return g_steal_pointer(&text);
}
