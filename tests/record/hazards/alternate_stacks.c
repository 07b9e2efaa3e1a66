// Handlers on alternate stacks that lie below and above the frames that they interrupt.
// context: handler;leaf 600
// context: main;interrupted;leaf 200
// context: worker;interrupted;leaf 200
// share: handler 70 100
#include <signal.h>

#include "tasks.h"

enum {
	SIZE = 1 << 16
};

static char low[SIZE], *high;

DEFINE_LEAF

KEEP void handler(int number)
{
	LEAVES(3);
	burn_for(1);
}

KEEP void interrupted(char *stack)
{
	CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SIZE}, NULL) == 0);
	leaf();
	raise(SIGUSR1);
	LEAVES(1);
}

KEEP void *worker(void *unused)
{
	REPEAT(100)
		interrupted(i & 1 ? low : high);
	return unused;
}

int main(void)
{
	char own[SIZE];
	high = own;
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK},
		  NULL);
	REPEAT(100)
		interrupted(i & 1 ? low : high);
	run_threads(1, worker);
	return 0;
}
