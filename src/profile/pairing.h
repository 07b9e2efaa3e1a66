// Matches the functions of two profiles, which may be of different builds.
//
// Functions match by name, without the suffixes of clones. Where one profile has several of a name,
// their source files tell them apart, and failing that their modules.
#pragma once

#include "profile/profile.h"

enum side {
	OLD,
	NEW,
	SIDES
};

struct pairing {
	const struct profile *sides[SIDES]; // Borrowed.
	struct profile *joined;	    // Each function once, as the new profile has it if it does.
	uint32_t *functions[SIDES]; // The index in `joined` of each of a side's functions.
};

struct pairing *pairing_new(const struct profile *old, const struct profile *new);
void pairing_free(struct pairing *pairing);

typedef struct pairing Pairing;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pairing, pairing_free)
