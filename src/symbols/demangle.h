// Linker names to the names in the source.
#pragma once

// C++, and Rust in its legacy (without the hash) and v0 schemes. Clone suffixes are kept. The
// caller frees the result; NULL means that `symbol` is not mangled.
char *demangle(const char *symbol);
