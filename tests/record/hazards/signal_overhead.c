// Each signal stops a traced thread, which costs it kernel time. That is the profiler's overhead, and
// not the time of the handler, which does nothing.
// calls: handler 20000
// share: handler 0 15
#include <signal.h>

#include "hazard.h"

KEEP void handler(int number)
{
	NO_TAIL;
}

int main(void)
{
	signal(SIGUSR1, handler);
	REPEAT(20000)
		raise(SIGUSR1);
	burn_for(300);
	return 0;
}
