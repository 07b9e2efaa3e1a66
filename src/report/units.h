// Figures as people read them. Each appends to `out`, in no locale.
#pragma once

#include <glib.h>
#include <stdint.h>

// Digits alone: 1234567.
void units_integer(GString *out, int64_t value);

// 1,234,567.
void units_count(GString *out, int64_t value);

// Time and bytes get three digits and a unit that suits them: 1.23 ms, 456 KiB. Any other unit is
// left out, and whole numbers of it are exact.
void units_amount(GString *out, double value, const char *unit);

// 12.3%, from 0.123. A share that would round to nothing is <0.1%.
void units_share(GString *out, double fraction);

// The word for an enum metric_kind.
const char *units_kind(uint32_t kind);
