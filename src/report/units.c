// A view can have millions of cells, so digits are made here: printf would be most of its time.
#include "report/units.h"

#include "profile/profile.h"
#include "util/text.h"

#include <math.h>

// Writes `value` with its last `decimals` digits after the point.
static void put_digits(GString *out, int64_t value, int decimals, bool grouped)
{
	char text[32], *at = text + sizeof(text);
	uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
	for (int place = -decimals; rest || place <= 0; place++, rest /= 10) {
		if (place == 0 && decimals)
			*--at = '.';
		else if (grouped && place > 0 && place % 3 == 0)
			*--at = ',';
		*--at = (char)('0' + rest % 10);
	}
	if (value < 0)
		*--at = '-';
	g_string_append_len(out, at, text + sizeof(text) - at);
}

void units_integer(GString *out, int64_t value)
{
	put_digits(out, value, 0, false);
}

void units_count(GString *out, int64_t value)
{
	put_digits(out, value, 0, true);
}

static void put_three_digits(GString *out, double value)
{
	static const double scales[] = {1, 10, 100};
	int decimals = (fabs(value) < 99.95) + (fabs(value) < 9.995);
	put_digits(out, llround(value * scales[decimals]), decimals, true);
}

static void put_scaled(GString *out, double value, double step, const char *const *names)
{
	for (; fabs(value) >= 999.5 && names[1]; names++)
		value /= step;
	put_three_digits(out, value);
	g_string_append(out, *names);
}

void units_amount(GString *out, double value, const char *unit)
{
	bool whole = value == floor(value), bytes = g_str_equal(unit, "bytes");
	if (value == 0) {
		g_string_append_c(out, '0');
	} else if (g_str_equal(unit, UNIT_NANOSECONDS)) {
		put_scaled(out, value, 1000,
			   (const char *[]){" ns", text_symbol(" µs", " us"), " ms", " s", NULL});
	} else if (bytes && fabs(value) >= 1000) {
		put_scaled(out, value / 1024, 1024,
			   (const char *[]){" KiB", " MiB", " GiB", " TiB", NULL});
	} else {
		if (whole)
			units_count(out, llround(value));
		else if (fabs(value) < 0.01)
			g_string_append_printf(out, "%.1e", value);
		else
			put_three_digits(out, value);
		g_string_append(out, bytes ? " B" : "");
	}
}

void units_share(GString *out, double fraction)
{
	if (fraction != 0 && fabs(fraction) < 0.0005)
		g_string_append(out, "<0.1");
	else
		put_digits(out, llround(CLAMP(fraction, -1e12, 1e12) * 1000), 1, true);
	g_string_append_c(out, '%');
}

const char *units_kind(uint32_t kind)
{
	static const char *const kinds[] = {[METRIC_COUNTED] = "counted",
					    [METRIC_SAMPLED] = "sampled",
					    [METRIC_TIMED] = "timed",
					    [METRIC_ESTIMATED] = "estimated"};
	return kinds[kind];
}
