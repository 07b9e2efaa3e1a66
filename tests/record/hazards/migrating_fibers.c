// Coroutines with a hand-written switch, on stacks from the heap, that move from thread to thread.
// calls: fiber_body;step 800
// calls: fiber_body;step;leaf 1600
// calls: scheduler;leaf 800
// calls: scheduler;step 0
// calls: scheduler;fiber_body 0
#include "tasks.h"

enum {
	FIBERS = 8,
	STACK = 1 << 14,
	SAVED = 6
};

// switch_stack(from, to)
ASM_FUNCTION(switch_stack, ".irp r, rbx, rbp, r12, r13, r14, r15; save %\\r; .endr;"
			   "mov %rsp, (%rdi); mov %rsi, %rsp;"
			   ".irp r, r15, r14, r13, r12, rbp, rbx; restore %\\r; .endr; ret")
void switch_stack(void **from, void *to);

static void *fibers[FIBERS], *home, **current;

DEFINE_LEAF

KEEP void step(void)
{
	LEAVES(2);
	switch_stack(current, home);
	NO_TAIL;
}
KEEP void fiber_body(void)
{
	for (;;)
		step();
}

KEEP void *scheduler(void *unused)
{
	REPEAT(10 * FIBERS) {
		current = &fibers[i % FIBERS];
		switch_stack(&home, *current);
		leaf();
	}
	return unused;
}

int main(void)
{
	REPEAT(FIBERS) {
		void **top = (void **)((char *)calloc(1, STACK) + STACK) - 2;
		*top = fiber_body;
		fibers[i] = top - SAVED;
	}
	REPEAT(10)
		run_threads(1, scheduler);
	printf("%ld\n", leaves);
	return 0;
}
