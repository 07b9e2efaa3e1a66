// A way to make the profiler's tables grow: branch_0(depth) has 2^depth contexts at its deepest
// level, with no function twice on a path, and calls `leaf` once in each.
#pragma once

#include "hazard.h"

DEFINE_LEAF

#define LEVEL(n, next)                    \
	void branch_##next(int);          \
	KEEP void left_##n(int depth)     \
	{                                 \
		branch_##next(depth - 1); \
		NO_TAIL;                  \
	}                                 \
	KEEP void right_##n(int depth)    \
	{                                 \
		branch_##next(depth - 1); \
		NO_TAIL;                  \
	}                                 \
	KEEP void branch_##n(int depth)   \
	{                                 \
		if (depth) {              \
			left_##n(depth);  \
			right_##n(depth); \
		} else {                  \
			leaf();           \
		}                         \
		NO_TAIL;                  \
	}

LEVEL(0, 1)
LEVEL(1, 2)
LEVEL(2, 3)
LEVEL(3, 4)
LEVEL(4, 5)
LEVEL(5, 6)
LEVEL(6, 7)
LEVEL(7, 8)
LEVEL(8, 9)
LEVEL(9, 10)
LEVEL(10, 11)
LEVEL(11, 12)
LEVEL(12, 13)
LEVEL(13, 14)
LEVEL(14, 15)
LEVEL(15, 16)
LEVEL(16, 17)
LEVEL(17, 18)
LEVEL(18, 19)
LEVEL(19, 0)
