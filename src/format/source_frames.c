#include "format/source_frames.h"

uint32_t format_add_place(struct profile *profile, struct source_map *map, uint64_t address,
			  uint32_t function, GHashTable *names, const struct read_options *options)
{
	const struct source_frame *frames = &(struct source_frame){0};
	size_t count = map ? source_map_lookup(map, address, &frames) : 1;
	uint32_t module = profile_function(profile, function)->module, location = PROFILE_NONE;
	while (count--) {
		const struct source_frame *frame = &frames[count];
		if (frame->symbol) {
			struct function inlined = {
				.name = g_hash_table_lookup(names, frame->symbol),
				.symbol = *frame->symbol ? frame->symbol : "[inlined]",
				.file = frame->decl_file,
				.module = module,
				.line = frame->decl_line};
			function = inlined.name ? profile_add_function(profile, inlined)
						: format_add_function(profile, inlined, options);
			g_hash_table_insert(names, (gpointer)frame->symbol,
					    (gpointer)profile_function(profile, function)->name);
		}
		location = profile_add_location(
			profile,
			(struct location){frame->file, address, function, frame->line, location});
	}
	return location;
}
