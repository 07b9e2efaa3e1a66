// From a path to a profile: finds the format by the content, and checks what no reader need.
#include "format/lines.h"
#include "format/source.h"

#define SIGNATURE(bytes) bytes, sizeof(bytes) - 1

// Files that people take for profiles, and what to do about each.
static const struct {
	const char *signature;
	size_t size;
	const char *advice;
} lookalikes[] = {
	{SIGNATURE("PERFILE2"), "this is perf's own file: run `perf script | fnprof report -`"},
	{SIGNATURE("\177ELF"), "this is a program, not a profile: run it with `fnprof record`"},
	{SIGNATURE("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"),
	 "this is gperftools' old format: convert it with `pprof -proto PROGRAM FILE`"},
	{SIGNATURE("\xff\xfe"), "the text is UTF-16: save it as UTF-8"},
	{SIGNATURE("\xfe\xff"), "the text is UTF-16: save it as UTF-8"},
};

static const struct format *detect(const struct input *input, GError **error)
{
	if (!input->size) {
		fail(error, ERROR_DAMAGED, "the input is empty");
		return NULL;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(lookalikes); i++) {
		if (input->size >= lookalikes[i].size &&
		    memcmp(input->data, lookalikes[i].signature, lookalikes[i].size) == 0) {
			fail(error, ERROR_DAMAGED, "%s", lookalikes[i].advice);
			return NULL;
		}
	}
	for (enum sniff_order order = 0; order < SNIFF_ORDERS; order++)
		for (const struct format *const *format = formats; *format; format++)
			if ((*format)->order == order && (*format)->sniff &&
			    (*format)->sniff(input))
				return *format;
	const char *problem = "not a profile in any format that fnprof reads";
	struct lines lines = lines_start(input);
	struct span line;
	if (lines_next_filled(&lines, &line) &&
	    g_utf8_validate_len(line.start, span_size(line), NULL))
		lines_fail(&lines, line, problem, error);
	else
		fail(error, ERROR_DAMAGED, "%s", problem);
	return NULL;
}

// A name with a NUL in it would be cut there without a word.
static bool check_text(const struct input *input, GError **error)
{
	const char *text = (const char *)input->data, *nul = memchr(text, 0, input->size);
	return !nul || fail(error, ERROR_DAMAGED, "line %zu: a NUL byte in text",
			    span_count_lines((struct span){text, nul}) + 1);
}

static bool load(const char *path, const struct read_options *options, struct profile *profile,
		 GError **error)
{
	g_autoptr(Source) source = source_open(path, error);
	struct input input;
	g_autofree uint8_t *data = source ? source_read_all(source, &input.size, error) : NULL;
	if (!data)
		return false;
	input.data = data;
	const struct format *format = detect(&input, error);
	return format && (format->binary || check_text(&input, error)) &&
	       format->read(&input, options, profile, error) && profile_check_sums(profile, error);
}

struct profile *format_load(const char *path, const struct read_options *options, GError **error)
{
	g_autoptr(Profile) profile = profile_new();
	if (load(path, options, profile, error))
		return g_steal_pointer(&profile);
	g_prefix_error(error, "%s: ", source_name(path));
	return NULL;
}
