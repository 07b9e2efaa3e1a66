// Recursion runs into the guard page, and a handler on an alternate stack recovers, as language
// runtimes do. The first write beyond the stack may be the profiler's.
// calls: worker;endless 16
// calls: on_overflow 16
// calls: worker;leaf 16
#include <setjmp.h>
#include <signal.h>

#include "tasks.h"

static sigjmp_buf landing;

DEFINE_LEAF

KEEP void on_overflow(int number)
{
	siglongjmp(landing, 1);
}
KEEP void endless(void)
{
	if (leaves >= 0)
		endless();
	NO_TAIL;
}

KEEP void *worker(void *unused)
{
	static char stack[1 << 16];
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
	while (leaves < 16) {
		if (!sigsetjmp(landing, 1))
			endless();
		leaf();
	}
	return unused;
}

int main(void)
{
	pthread_attr_t small;
	pthread_t thread;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_overflow, .sa_flags = SA_ONSTACK},
		  NULL);
	CHECK(pthread_create(&thread, &small, worker, NULL) == 0);
	return pthread_join(thread, NULL);
}
