#include "report/guides.h"

#include "util/text.h"

enum {
	LEVEL_WIDTH = 2,
	NUMBER_LEVELS = 4, // What the number of hidden levels takes.
};

struct joint {
	uint32_t level;
	bool forks; // It starts a level, and is not just under its parent.
	bool has_next, has_earlier;
};

struct guides {
	struct joint *joints;
	bool *open; // By level: a later sibling is still to come.
	uint32_t most_levels;
	bool compact;
};

static uint32_t set_levels(struct guides *guides, const struct table *table, bool compact)
{
	uint32_t deepest = 0;
	for (uint32_t i = 0; i < table->rows->len; i++) {
		struct joint *joint = &guides->joints[i];
		uint32_t parent = table_row(table, i)->parent;
		if (parent == PROFILE_NONE)
			continue;
		joint->forks = !compact || joint->has_next || joint->has_earlier ||
			       !table_row(table, parent)->depth;
		joint->level = guides->joints[parent].level + joint->forks;
		deepest = MAX(deepest, joint->level);
	}
	return deepest;
}

struct guides *guides_new(const struct table *table, int room)
{
	uint32_t count = table->rows->len;
	struct guides *guides = g_new(struct guides, 1);
	*guides = (struct guides){g_new0(struct joint, count), g_new0(bool, count + 1),
				  MAX(room / LEVEL_WIDTH, NUMBER_LEVELS + 1)};
	g_autofree uint32_t *last_child = g_new0(uint32_t, count);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t parent = table_row(table, i)->parent;
		if (parent == PROFILE_NONE)
			continue;
		if (last_child[parent])
			guides->joints[last_child[parent]].has_next =
				guides->joints[i].has_earlier = true;
		last_child[parent] = i;
	}
	guides->compact = set_levels(guides, table, false) > guides->most_levels;
	if (guides->compact)
		set_levels(guides, table, true);
	return guides;
}

void guides_free(struct guides *guides)
{
	g_free(guides->joints);
	g_free(guides->open);
	g_free(guides);
}

bool guides_are_compact(const struct guides *guides)
{
	return guides->compact;
}

// Levels are hidden several at a time, so that neighbouring rows still line up.
static uint32_t hidden_levels(const struct guides *guides, uint32_t level)
{
	if (level <= guides->most_levels)
		return 0;
	uint32_t step = guides->most_levels - NUMBER_LEVELS;
	return guides->most_levels + (level - guides->most_levels - 1) / step * step;
}

int guides_width(const struct guides *guides, uint32_t row)
{
	uint32_t level = guides->joints[row].level, hidden = hidden_levels(guides, level);
	return (int)(level - hidden + (hidden ? NUMBER_LEVELS : 0)) * LEVEL_WIDTH;
}

void guides_draw(struct guides *guides, uint32_t row, GString *out)
{
	const struct joint *joint = &guides->joints[row];
	uint32_t hidden = hidden_levels(guides, joint->level);
	if (hidden)
		g_string_append_printf(out, "+%-*u", NUMBER_LEVELS * LEVEL_WIDTH - 1, hidden);
	const char *bar = text_symbol("│ ", "| ");
	for (uint32_t level = hidden + 1; level + joint->forks <= joint->level; level++)
		g_string_append(out, guides->open[level] ? bar : "  ");
	if (joint->forks) {
		guides->open[joint->level] = joint->has_next;
		g_string_append(out, joint->has_next ? text_symbol("├ ", "|-")
						     : text_symbol("└ ", "`-"));
	}
}
