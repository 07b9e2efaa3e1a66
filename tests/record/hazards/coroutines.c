// Two ucontext coroutines that switch stacks from inside nested calls, so
// functions do not return in the order they were entered.
// calls: producer;produce;yield 1000
// calls: consumer;consume;yield 1000
// calls: producer;produce;leaf 1000
// calls: consumer;consume;leaf 2000
// calls: main;resume 2002
// calls: main;resume;leaf 2002
// calls: yield 2000
// calls: leaf 5002
#include <stdio.h>
#include <ucontext.h>

#include "hazard.h"

static ucontext_t scheduler, tasks[2];
static char stacks[2][65536];
static volatile unsigned long hash, switches;

KEEP void leaf(int x)
{
	hash = hash * 31 + x;
}
KEEP void yield(int self)
{
	swapcontext(&tasks[self], &scheduler);
	switches++;
}
KEEP void produce(void)
{
	yield(0);
	leaf(1);
	switches++;
}
KEEP void consume(void)
{
	leaf(2);
	yield(1);
	leaf(3);
	switches++;
}
KEEP void producer(void)
{
	for (int i = 0; i < 1000; i++)
		produce();
}
KEEP void consumer(void)
{
	for (int i = 0; i < 1000; i++)
		consume();
}
KEEP void resume(int task)
{
	swapcontext(&scheduler, &tasks[task]);
	leaf(4);
	switches++;
}

KEEP void prepare(int task, void (*body)(void))
{
	getcontext(&tasks[task]);
	tasks[task].uc_stack = (stack_t){.ss_sp = stacks[task], .ss_size = sizeof stacks[task]};
	tasks[task].uc_link = &scheduler;
	makecontext(&tasks[task], body, 0);
}

int main(void)
{
	prepare(0, producer);
	prepare(1, consumer);
	for (int i = 0; i < 2002; i++)
		resume(i & 1);
	printf("%lu %lu\n", hash, switches);
	return 0;
}
