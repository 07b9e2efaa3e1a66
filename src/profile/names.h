// Takes demangled C++ and Rust names apart. The caller frees each result.
#pragma once

// Without the return type, parameters and qualifiers: `ns::Stack<int>::push`.
char *name_without_signature(const char *name);

// Without template arguments: `ns::Stack::push(int)`. `mark` stands in each list's place.
char *name_without_templates(const char *name, const char *mark);

// Without the suffixes that compilers give to whole copies of a function, such as `.isra.0`, and
// without the number of a `.part`. These change from build to build.
char *name_without_clones(const char *name);

// A printable form of at most `width` columns. It gives up what says least first: the spelling of
// standard types, the parameters, the template arguments, clone suffixes, the outer scopes, and
// then its middle.
char *name_shorten(const char *name, int width);
