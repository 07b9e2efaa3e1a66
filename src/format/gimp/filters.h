// Stand-ins for GIMP's performance-log-expand.py and performance-log-resolve.py.
//
// The caller checks `out` for write errors, and `xml` for a note that the log was cut off.
#pragma once

#include "format/gimp/xml.h"

// Writes every variable and thread in every sample, and every field of the final map's addresses.
bool gimp_expand(struct xml *xml, FILE *out, GError **error);

// Copies each address's fields into the frames that have it, and drops the final map. Sets
// `*unexpanded` if an address lacks a field, as it does where GIMP left out a repeated one.
bool gimp_resolve(struct xml *xml, FILE *out, bool *unexpanded, GError **error);
