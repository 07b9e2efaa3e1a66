#include "symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <string.h>

// libiberty works on the stack, and by default refuses names over 1,024 bytes, which templates
// often exceed. This length needs under 1 MB of stack.
#define LONGEST_NAME 8192

// What the compiler appended to a Rust name, such as `.cold.1`. libiberty drops it.
static const char *rust_suffix(const char *symbol)
{
	const char *end = symbol;
	if (symbol[1] == 'Z') // Legacy names hold dots, but end in a hash.
		end = g_strrstr(symbol, "17h");
	const char *suffix = strchrnul(end ? end : symbol, '.');
	// This one marks no clone, and changes with every build.
	return g_str_has_prefix(suffix, ".llvm.") ? strchrnul(suffix + strlen(".llvm."), '.')
						  : suffix;
}

char *demangle(const char *symbol)
{
	if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
		return NULL;
	g_autofree char *rust = rust_demangle(symbol, 0);
	if (rust)
		return g_strconcat(rust, rust_suffix(symbol), NULL);
	int options = DMGL_PARAMS | DMGL_ANSI;
	if (strlen(symbol) <= LONGEST_NAME)
		options |= DMGL_NO_RECURSE_LIMIT;
	return cplus_demangle_v3(symbol, options);
}
