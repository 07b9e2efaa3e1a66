// The bytes of a file or of standard input, gzipped or not.
#pragma once

#include "util/error.h"

#include <stdint.h>

// The most that is read whole, once uncompressed.
#define SOURCE_LIMIT (UINT64_C(2) << 30)
#define SOURCE_LIMIT_TEXT "2 GiB"

struct source;

// "-" means standard input. As with the others here, the caller adds the name to an error.
struct source *source_open(const char *path, GError **error);
void source_free(struct source *source); // Accepts NULL.

typedef struct source Source;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)

// For messages: the path, or "standard input".
const char *source_name(const char *path);

// Fills `buffer`, unless the input ends first. `*size` is its size, and then how much was read.
bool source_read(struct source *source, void *buffer, size_t *size, GError **error);

// The whole input, instead of source_read. The caller frees it.
uint8_t *source_read_all(struct source *source, size_t *size, GError **error);
