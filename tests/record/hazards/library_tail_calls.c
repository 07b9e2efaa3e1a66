// Inside a library, calls and tail calls go through its own PLT, and the program may replace their
// targets. One call site reaches `target` both straight and through a function that jumps to it.
// each lazy: -Wl,-z,lazy
// each now: -Wl,-z,now
// each no-plt: -fno-plt
// build: gcc -O2 -g -shared -fPIC -DLIBRARY {each} {src} -o {dir}/libown.so
// build: gcc -O2 -g {src} -o {out} -L{dir} -lown -Wl,-rpath,{dir}
// calls: main;dispatch;jumps;target 100
// calls: main;dispatch;target 200
// calls: main;dispatch;jumps_out;replaced;leaf 100
// calls: main;dispatch;replaced;leaf 200
// calls: original 0
#include "hazard.h"

void target(void), replaced(void), jumps(void), jumps_out(void), dispatch(void);

#ifdef LIBRARY
static volatile long sum;

KEEP void original(void)
{
	sum--;
}
KEEP void target(void)
{
	sum++;
}
KEEP void replaced(void)
{
	original();
}
KEEP void jumps(void)
{
	target();
}
KEEP void jumps_out(void)
{
	replaced();
}

KEEP void dispatch(void)
{
	void (*volatile steps[])(void) = {jumps, target, jumps_out, replaced};
	REPEAT(4)
		steps[i]();
	target();
	replaced();
	NO_TAIL;
}
#else
DEFINE_LEAF

KEEP void replaced(void)
{
	LEAVES(1);
}

int main(void)
{
	REPEAT(100)
		dispatch();
	return 0;
}
#endif
