// A timer's handler leaves by siglongjmp, from wherever it struck in a loop of small calls.
// calls: on_tick 500
// calls: on_tick;leaf 500
// calls: main;landed;leaf 500
// calls: main;afterwards;leaf 1000
// calls: churn;landed 0
#include <setjmp.h>

#include "hazard.h"
#include "storm.h"

static sigjmp_buf landing;
static volatile int ticks;

DEFINE_LEAF

KEEP void small(void)
{
	NO_TAIL;
}
KEEP void churn(void)
{
	for (;;)
		small();
}
KEEP void on_tick(int number, siginfo_t *info, void *context)
{
	leaf();
	siglongjmp(landing, 1);
}
KEEP void landed(void)
{
	LEAVES(1);
}
KEEP void afterwards(void)
{
	LEAVES(1000);
}

int main(void)
{
	sigset_t alarm;
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarm, NULL);
	start_storm(on_tick);
	for (; ticks < 500; ticks++) {
		if (!sigsetjmp(landing, 1)) {
			sigprocmask(SIG_UNBLOCK, &alarm, NULL);
			churn();
		}
		landed();
	}
	end_storm();
	afterwards();
	return 0;
}
