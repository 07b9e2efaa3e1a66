// A program that samples itself. Wherever the signal strikes, the handler must find the program's
// own code there, and backtrace() must get through to main.
// calls: on_tick 1500
// context: on_tick 1500
#define _GNU_SOURCE
#include <execinfo.h>
#include <ucontext.h>

#include "hazard.h"
#include "storm.h"

extern char __executable_start[], etext[];
static void *in_main;
static volatile int ticks, cut_short, elsewhere, churning;

DEFINE_LEAF

ASM_FUNCTION(early_call, "save %rax; call leaf; restore %rax; ret")
void early_call(void);

KEEP void jumps(void)
{
	leaf();
}

KEEP void on_tick(int number, siginfo_t *info, void *context)
{
	if (++ticks == 1500)
		end_storm();
	if (!churning)
		return;
	char *pc = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	elsewhere += pc < __executable_start || pc >= etext;
	void *frames[16];
	int count = backtrace(frames, 16), found = 0;
	REPEAT(count)
		found |= frames[i] == in_main;
	cut_short += !found;
}

KEEP void churn(void)
{
	void (*volatile pointer)(void) = early_call;
	long rounds = 0;
	in_main = __builtin_return_address(0);
	for (churning = 1; ticks < 1500; rounds++) {
		leaf();
		pointer();
		jumps();
	}
	DECLARE_CALLS("main;churn;leaf", rounds);
	DECLARE_CALLS("main;churn;early_call;leaf", rounds);
	DECLARE_CALLS("main;churn;jumps;leaf", rounds);
}

int main(void)
{
	backtrace(&in_main, 1); // Loads the unwinder, which a handler must not do.
	start_storm(on_tick);
	churn();
	printf("%d cut short, %d elsewhere\n", cut_short, elsewhere);
	return 0;
}
