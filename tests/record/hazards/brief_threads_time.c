// Half of the time is spent in threads that each live for less than a sampling period.
// share: brief 30 70
// share: steady 30 70
#include "tasks.h"

#define WORK            \
	REPEAT(1500000) \
	OPAQUE(i)

KEEP void *brief(void *unused)
{
	WORK;
	return unused;
}
KEEP void steady(void)
{
	WORK;
}

int main(void)
{
	while (thread_milliseconds() < 500) {
		run_threads(1, brief);
		steady();
	}
	return 0;
}
