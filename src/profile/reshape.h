// Filters that change which frames a stack has. The profile must have stacks.
#pragma once

#include "profile/profile.h"

// Removes the frames of the `hidden` functions. Their self costs and their callees go to their
// callers, and their calls are zeroed.
void reshape_hide(struct profile *profile, const bool *hidden);

// Gives inlined functions frames of their own. Calls stay exact by arc, but not by context.
void reshape_inlines(struct profile *profile);
