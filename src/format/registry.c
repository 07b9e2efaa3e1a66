#include "format/format.h"
#include "report/units.h"
#include "symbols/demangle.h"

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
	uint32_t metric;
	return profile_choose_metric(profile, options->metric, &metric, error) ? metric
									       : PROFILE_NONE;
}

uint32_t format_positive_metric(const struct profile *profile, const struct write_options *options,
				GError **error)
{
	uint32_t metric = format_metric(profile, options, error);
	ARRAY_EACH(struct cost, cost, profile->costs) {
		if (cost->metric == metric && cost->value < 0) {
			fail(error, ERROR_USAGE,
			     "this format has no negative costs, but %s has one",
			     profile_function(profile, profile_node_function(profile, cost->node))
				     ->name);
			return PROFILE_NONE;
		}
	}
	return metric;
}

char *format_title(const struct profile *profile, uint32_t metric)
{
	const struct metric *shown = profile_metric(profile, metric);
	GString *title = g_string_new(profile->command);
	g_string_append_printf(title, "%s%s ", title->len ? ": " : "", shown->name);
	units_amount(title, (double)profile_sum(profile, metric), shown->unit);
	g_string_append_printf(title, " (%s", units_kind(shown->kind));
	if (shown->total_kind != shown->kind)
		g_string_append_printf(title, "; callers' shares %s",
				       units_kind(shown->total_kind));
	return g_string_free(g_string_append_c(title, ')'), FALSE);
}

void format_flush(GString *pending, size_t least, FILE *out)
{
	if (pending->len < least)
		return;
	fwrite(pending->str, 1, pending->len, out);
	g_string_truncate(pending, 0);
}

bool format_check_metrics(size_t count, GError **error)
{
	enum {
		METRIC_LIMIT = 256
	};
	return count <= METRIC_LIMIT ||
	       fail(error, ERROR_LIMIT, "more metrics than the limit of %d", METRIC_LIMIT);
}

uint32_t format_add_function(struct profile *profile, struct function function,
			     const struct read_options *options)
{
	g_autofree char *demangled = options->no_demangle ? NULL : demangle(function.symbol);
	function.name = demangled ? demangled : function.symbol;
	return profile_add_function(profile, function);
}

uint32_t format_add_placeholder(struct profile *profile, const char *name, uint32_t module)
{
	struct function function = {name, name, .module = module, .flags = FUNCTION_PLACEHOLDER};
	return profile_function_location(profile, profile_add_function(profile, function));
}

uint32_t format_unknown_node(struct profile *profile)
{
	return profile_add_node(profile, PROFILE_NONE,
				format_add_placeholder(profile, UNKNOWN_FRAME, PROFILE_NONE));
}
