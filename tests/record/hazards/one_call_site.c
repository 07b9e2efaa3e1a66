// One call site reaches `target` both straight and through functions that jump to it, in turn, so
// that the stack looks the same each time. So does one that follows a sibling which has returned.
// calls: main;dispatch;target 2000
// calls: main;dispatch;first;target 1000
// calls: main;dispatch;second;target 1000
// calls: main;dispatch;returns 1000
// calls: returns;target 0
// calls: main;dispatch;sometimes;target 500
#include "hazard.h"

static volatile long sum;

KEEP void target(long x)
{
	sum += x;
}

static void (*volatile onward)(long) = target;

KEEP void first(long x)
{
	target(x + 1);
}
KEEP void second(long x)
{
	onward(x + 2);
}
KEEP void returns(long x)
{
	sum -= x;
}
KEEP void sometimes(long x)
{
	if (x & 1)
		onward(x);
}
KEEP void dispatch(void (*const *steps)(long), long x)
{
	while (*steps)
		(*steps++)(x);
}

int main(void)
{
	void (*const steps[])(long) = {first, second, returns, target, sometimes, target, NULL};
	REPEAT(1000)
		dispatch(steps, i);
	printf("%ld\n", sum);
	return 0;
}
