#include "format/format.h"

#define ENTRY(name) extern const struct format name;
#include "format_table.inc"
#undef ENTRY

const struct format *const formats[] = {
#define ENTRY(name) &(name),
#include "format_table.inc"
#undef ENTRY
	NULL,
};

const struct format *format_find(const char *name)
{
	for (const struct format *const *format = formats; *format; format++)
		if (g_str_equal((*format)->name, name))
			return *format;
	return NULL;
}

uint32_t format_metric(const struct profile *profile, const struct write_options *options,
		       GError **error)
{
	g_autoptr(GString) known = g_string_new(NULL);
	for (uint32_t i = 0; i < profile->metrics->len; i++) {
		const char *name = profile_metric(profile, i)->name;
		if (!options->metric || g_str_equal(name, options->metric))
			return i;
		g_string_append_printf(known, "%s%s", i ? ", " : "", name);
	}
	if (known->len)
		fail(error, ERROR_USAGE, "there is no metric '%s': this profile has %s",
		     options->metric, known->str);
	else
		fail(error, ERROR_USAGE, "this profile has no metrics");
	return PROFILE_NONE;
}

static const struct format *detect(const struct input *input)
{
	for (int loose = 0; loose <= 1; loose++)
		for (const struct format *const *format = formats; *format; format++)
			if ((*format)->loose == loose && (*format)->sniff &&
			    (*format)->sniff(input))
				return *format;
	return NULL;
}

struct profile *format_load(const char *path, const struct read_options *options, GError **error)
{
	g_autofree char *data = NULL;
	size_t size;
	if (!g_file_get_contents(g_str_equal(path, "-") ? "/dev/stdin" : path, &data, &size, error))
		return NULL;
	struct input input = {(const uint8_t *)data, size};
	const struct format *format = detect(&input);
	if (!format) {
		fail(error, ERROR_DAMAGED, "%s: not a profile in any format that fnprof reads",
		     path);
		return NULL;
	}
	g_autoptr(Profile) profile = profile_new();
	if (!format->read(&input, options, profile, error)) {
		g_prefix_error(error, "%s: ", path);
		return NULL;
	}
	return g_steal_pointer(&profile);
}
