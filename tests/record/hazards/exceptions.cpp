// C++ exceptions through 22 frames with destructors, a rethrow half-way, and an
// exception thrown from inside libstdc++.
// build: g++ -O2 -g {src} -o {out}
// calls: main;attempt;relay;dive 200
// calls: dive 4000
// calls: dive;thrower 200
// calls: dive;release 4000
// calls: main;attempt;relay;note 200
// calls: main;attempt;relay;release 200
// calls: main;attempt;note 200
// calls: main;from_library;note 100
// calls: relay 200
// calls: attempt 200
#include <cstdio>
#include <stdexcept>
#include <string>

#include "hazard.h"

static volatile long released, notes;

KEEP void release()
{
	released = released + 1;
}
KEEP void note()
{
	notes = notes + 1;
}

struct Guard {
	__attribute__((always_inline)) ~Guard()
	{
		release();
		__asm__ volatile("");
	}
};

KEEP void thrower()
{
	throw std::runtime_error("thrown");
}
KEEP void dive(int n)
{
	Guard g;
	if (n > 1)
		dive(n - 1);
	else
		thrower();
}
KEEP void relay()
{
	Guard g;
	try {
		dive(20);
	} catch (...) {
		note();
		throw;
	}
}
KEEP int attempt()
{
	try {
		relay();
	} catch (const std::runtime_error &) {
		note();
		return 1;
	}
	return 0;
}
KEEP int from_library(const std::string &s)
{
	try {
		return s.at(100);
	} catch (const std::out_of_range &) {
		note();
		return 1;
	}
}

int main()
{
	int caught = 0;
	for (int i = 0; i < 200; i++)
		caught += attempt();
	for (int i = 0; i < 100; i++)
		caught += from_library("short");
	std::printf("%d %ld %ld\n", caught, released, notes);
	return 0;
}
