#include "profile/pattern.h"

#include "profile/names.h"
#include "util/text.h"

#include <string.h>

enum {
	FORMS = 3
};

struct matcher {
	const struct profile *profile;
	bool *real;	       // By function: it has frames or arcs of its own.
	char *(*forms)[FORMS]; // By function: ever shorter forms of its name. NULL where they add
			       // nothing.
};

static void add_forms(const char *name, char **forms)
{
	if (!strpbrk(name, ".(<"))
		return;
	g_autofree char *origin = name_without_clones(name);
	GString *whole = g_string_new(origin);
	if (!g_string_replace(whole, " [clone .part]", "", 0) &&
	    g_str_has_suffix(whole->str, ".part"))
		g_string_truncate(whole, whole->len - strlen(".part"));
	g_string_replace(whole, "[abi:cxx11]", "", 0);
	forms[0] = g_string_free(whole, FALSE);
	forms[1] = name_without_signature(forms[0]);
	forms[2] = name_without_templates(forms[1], "");
}

struct matcher *matcher_new(const struct profile *profile)
{
	uint32_t count = profile->functions->len;
	struct matcher *matcher = g_new(struct matcher, 1);
	*matcher = (struct matcher){profile, profile_real_functions(profile),
				    g_malloc0_n(count, sizeof(*matcher->forms))};
	for (uint32_t i = 0; i < count; i++)
		add_forms(profile_function(profile, i)->name, matcher->forms[i]);
	return matcher;
}

void matcher_free(struct matcher *matcher)
{
	for (uint32_t i = 0; i < matcher->profile->functions->len; i++)
		for (int form = 0; form < FORMS; form++)
			g_free(matcher->forms[i][form]);
	g_free(matcher->forms);
	g_free(matcher->real);
	g_free(matcher);
}

// Matches `text`, or what follows any `separator` in it.
static bool matches_tail(GPatternSpec *glob, const char *text, const char *separator)
{
	while (text && *text) {
		if (g_pattern_spec_match_string(glob, text))
			return true;
		text = separator ? strstr(text, separator) : NULL;
		text += text ? strlen(separator) : 0;
	}
	return false;
}

enum subject {
	BY_NAME,
	BY_MODULE,
	BY_FILE,
	BY_WHOLE_NAME,
};

static enum subject take_subject(const char **pattern)
{
	static const char *const prefixes[] = {
		[BY_MODULE] = "module:", [BY_FILE] = "file:", [BY_WHOLE_NAME] = "::"};
	for (enum subject subject = BY_MODULE; subject <= BY_WHOLE_NAME; subject++) {
		size_t length = strlen(prefixes[subject]);
		if (g_str_has_prefix(*pattern, prefixes[subject]) && (*pattern)[length] != ':') {
			*pattern += length;
			return subject;
		}
	}
	return BY_NAME;
}

static const char *path_of(const struct profile *profile, enum subject subject, uint32_t function)
{
	return subject == BY_MODULE ? profile_module_path(profile, function)
				    : profile_function(profile, function)->file;
}

static bool matches(const struct matcher *matcher, enum subject subject, GPatternSpec *glob,
		    uint32_t i)
{
	if (subject == BY_MODULE || subject == BY_FILE)
		return matches_tail(glob, path_of(matcher->profile, subject, i), "/");
	const struct function *function = profile_function(matcher->profile, i);
	char **forms = matcher->forms[i];
	return matches_tail(glob, function->name, NULL) ||
	       (function->symbol != function->name && matches_tail(glob, function->symbol, NULL)) ||
	       matches_tail(glob, forms[0], NULL) || matches_tail(glob, forms[1], NULL) ||
	       matches_tail(glob, forms[2] ?: function->name, subject == BY_NAME ? "::" : NULL);
}

static bool mark(const struct matcher *matcher, const char *pattern, bool real, bool *found)
{
	enum subject subject = take_subject(&pattern);
	g_autoptr(GPatternSpec) glob = g_pattern_spec_new(pattern);
	bool any = false;
	for (uint32_t i = 0; i < matcher->profile->functions->len; i++)
		if (matcher->real[i] == real && matches(matcher, subject, glob, i))
			any = found[i] = true;
	return any;
}

bool matcher_mark(struct matcher *matcher, const char *pattern, bool *found)
{
	return mark(matcher, pattern, true, found);
}

bool matcher_fail(struct matcher *matcher, const char *option, const char *pattern, GError **error)
{
	const struct profile *profile = matcher->profile;
	g_autofree bool *others = g_new0(bool, profile->functions->len);
	mark(matcher, pattern, false, others);
	ARRAY_EACH(struct location, place, profile->locations)
		if (others[place->function])
			return fail(error, ERROR_USAGE,
				    "%s: '%s' was inlined wherever it ran: add --inlines", option,
				    pattern);

	const char *wanted = pattern;
	enum subject subject = take_subject(&wanted);
	subject = subject == BY_WHOLE_NAME ? BY_NAME : subject;
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (uint32_t i = 0; i < profile->functions->len; i++) {
		const char *name = matcher->forms[i][2] ?: profile_function(profile, i)->name;
		if (matcher->real[i])
			g_ptr_array_add(
				names,
				(gpointer)(subject == BY_NAME
						   ? name
						   : text_basename(path_of(profile, subject, i))));
	}
	static const char *const nouns[] = {"function", "module", "source file"};
	g_autofree char *hint = text_suggest(wanted, names);
	return fail(error, ERROR_USAGE, "%s: no %s in the profile matches '%s'%s", option,
		    nouns[subject], wanted, hint);
}

bool *pattern_find(const struct profile *profile, const char *option, const char *pattern,
		   GError **error)
{
	g_autoptr(Matcher) matcher = matcher_new(profile);
	g_autofree bool *found = g_new0(bool, profile->functions->len);
	if (matcher_mark(matcher, pattern, found))
		return g_steal_pointer(&found);
	matcher_fail(matcher, option, pattern, error);
	return NULL;
}
