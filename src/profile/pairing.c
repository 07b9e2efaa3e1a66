#include "profile/pairing.h"

#include "profile/names.h"
#include "util/text.h"

// Interned strings, so that the struct can be a key.
struct identity {
	const char *name, *file, *module;
};

// What is known of one name.
struct namesakes {
	const char *name;
	struct identity first[SIDES];
	bool by_file, by_module;
};

static struct identity *identify(struct profile *joined, const struct profile *profile)
{
	g_autofree bool *real = profile_real_functions(profile);
	struct identity *all = g_new0(struct identity, profile->functions->len);
	for (uint32_t i = 0; i < profile->functions->len; i++) {
		const struct function *function = profile_function(profile, i);
		g_autofree char *name = name_without_clones(function->name);
		if (real[i])
			all[i] = (struct identity){
				profile_string(joined, name),
				profile_string(joined, text_basename(function->file)),
				profile_string(joined,
					       text_basename(profile_module_path(profile, i)))};
	}
	return all;
}

static void note_namesake(struct namesakes *known, enum side side, const struct identity *identity)
{
	const struct identity *first = &known->first[side];
	if (!first->name)
		known->first[side] = *identity;
	else if (first->file != identity->file)
		known->by_file = true;
	else if (first->module != identity->module)
		known->by_module = true;
}

static void add_function(struct profile *joined, const struct profile *from, uint32_t index,
			 const char *name)
{
	struct function function = *profile_function(from, index);
	if (function.module != PROFILE_NONE)
		function.module =
			profile_add_module(joined, profile_module_path(from, index), NULL);
	function.name = name;
	profile_own_strings(joined, &function);
	g_array_append_val(joined->functions, function);
	if (name)
		profile_function_location(joined, joined->functions->len - 1);
}

struct pairing *pairing_new(const struct profile *old, const struct profile *new)
{
	struct pairing *pairing = g_new(struct pairing, 1);
	*pairing = (struct pairing){{old, new}, profile_new()};
	g_autoptr(GArray) names = ARRAY_NEW(struct namesakes);
	g_autoptr(GArray) keys = ARRAY_NEW(struct identity);
	struct intern name_index = {sizeof(const char *)}, key_index = {sizeof(struct identity)};
	struct identity *identities[SIDES];
	for (enum side side = OLD; side < SIDES; side++) {
		identities[side] = identify(pairing->joined, pairing->sides[side]);
		for (uint32_t i = 0; i < pairing->sides[side]->functions->len; i++) {
			uint32_t at = intern_add(&name_index, names,
						 &(struct namesakes){identities[side][i].name});
			note_namesake(ARRAY_AT(struct namesakes, names, at), side,
				      &identities[side][i]);
		}
	}
	// Functions that were only inlined have no name here, so they share one entry that has no
	// costs.
	for (int side = NEW; side >= OLD; side--) {
		const struct profile *from = pairing->sides[side];
		pairing->functions[side] = g_new(uint32_t, from->functions->len);
		for (uint32_t i = 0; i < from->functions->len; i++) {
			struct identity key = identities[side][i];
			const struct namesakes *known =
				ARRAY_AT(struct namesakes, names,
					 intern_find(&name_index, names, &key.name));
			key.file = known->by_file ? key.file : NULL;
			key.module = known->by_module ? key.module : NULL;
			pairing->functions[side][i] = intern_add(&key_index, keys, &key);
			if (keys->len > pairing->joined->functions->len)
				add_function(pairing->joined, from, i, key.name);
		}
		g_free(identities[side]);
	}
	intern_reset(&name_index);
	intern_reset(&key_index);
	return pairing;
}

void pairing_free(struct pairing *pairing)
{
	profile_free(pairing->joined);
	g_free(pairing->functions[OLD]);
	g_free(pairing->functions[NEW]);
	g_free(pairing);
}
