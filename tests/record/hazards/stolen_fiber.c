// A coroutine goes back and forth between two threads, as under a work-stealing scheduler. It is
// suspended in the same function at the same depth each time, but by way of two different callers.
// Counts per function and per arc stay exact. Longer contexts may not, which is a stated limit.
// calls: body;first;step 101
// calls: body;second;step 200
// calls: step;leaf 300
// calls: leaf 300
#include <semaphore.h>
#include <ucontext.h>

#include "tasks.h"

static ucontext_t fiber, homes[2];
static sem_t turns[2];
static volatile long host;

DEFINE_LEAF

KEEP void step(void)
{
	swapcontext(&fiber, &homes[host]);
	LEAVES(1);
}
KEEP void first(void)
{
	step();
	NO_TAIL;
}
KEEP void second(void)
{
	step();
	step();
	NO_TAIL;
}
KEEP void body(void)
{
	for (;;) {
		first();
		second();
	}
}

KEEP void *schedule(void *argument)
{
	long self = argument != NULL;
	REPEAT(151 - self) {
		sem_wait(&turns[self]);
		host = self;
		swapcontext(&homes[self], &fiber);
		sem_post(&turns[!self]);
	}
	return NULL;
}

int main(void)
{
	static char stack[1 << 16];
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
	makecontext(&fiber, body, 0);
	sem_init(&turns[0], 0, 1);
	sem_init(&turns[1], 0, 0);
	pthread_t other;
	pthread_create(&other, NULL, schedule, &other);
	schedule(NULL);
	printf("%ld\n", leaves);
	return pthread_join(other, NULL);
}
