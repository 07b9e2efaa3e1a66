// Virtual calls through thunks, the destructors of static and thread-local objects, and an exception
// that is carried from one thread to another.
// each gcc: g++ -O2
// each clang: clang++ -O2
// each static: g++ -O2 -static
// build: {each} -g {src} -o {out}
// calls: main;use;leaf 3000
// calls: constructed;leaf 2
// calls: destroyed;leaf 20
// calls: fail 1
// calls: main;recover;leaf 100
#include <future>

#include "hazard.h"

DEFINE_LEAF

KEEP void constructed()
{
	LEAVES(1);
}
KEEP void destroyed()
{
	LEAVES(10);
}

struct Lifetime {
	Lifetime()
	{
		constructed();
	}
	~Lifetime()
	{
		destroyed();
	}
};

struct First {
	virtual void one() = 0;
};

struct Second {
	virtual void two() = 0;
};

struct Both : First, virtual Second {
	void one() override
	{
		LEAVES(1);
	}
	void two() override
	{
		LEAVES(2);
	}
};

static Lifetime of_program;

KEEP void use(First *first, Second *second)
{
	OPAQUE(first);
	OPAQUE(second);
	first->one();
	second->two();
	NO_TAIL;
}
KEEP void fail()
{
	thread_local Lifetime of_thread;
	throw 7;
}
KEEP void recover()
{
	LEAVES(100);
}

int main()
{
	Both both;
	REPEAT(1000)
		use(&both, &both);
	try {
		std::async(std::launch::async, fail).get();
	} catch (int) {
		recover();
	}
	return 0;
}
