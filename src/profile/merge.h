// Sums profiles one at a time, in memory that follows their distinct contexts and not their number.
//
// Threads are summed by name, and modules by build id. The sum has no timeline, since separate runs
// share no clock. It gains the spread of each function between the runs.
#pragma once

#include "profile/profile.h"

struct merger *merger_new(void);
void merger_free(struct merger *merger);

typedef struct merger Merger;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merger, merger_free)

// Keeps no reference to `profile`. Refuses one whose metrics cannot be added to the earlier ones'.
bool merger_add(struct merger *merger, const struct profile *profile, GError **error);

// The caller owns the sum. The merger can then only be freed.
struct profile *merger_finish(struct merger *merger);
