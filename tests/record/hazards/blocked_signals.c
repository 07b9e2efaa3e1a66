// With every signal blocked, the program finds none pending that it did not send, and its time is
// still measured. A tiny function, which may need a trap, leaves its SIGTRAP handler in place.
// calls: main;hidden;tiny 100
// calls: on_trap 1
// share: hidden 80 100
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "hazard.h"

ASM_FUNCTION(wall_before, ".rept 100; inc %rax; .endr; ret")
ASM_FUNCTION(tiny, "ret")
ASM_FUNCTION(wall_after, ".rept 100; inc %rax; .endr; ret")
void tiny(void);

KEEP void on_trap(int number)
{
	NO_TAIL;
}

KEEP void hidden(void)
{
	void (*volatile pointer)(void) = tiny;
	REPEAT(100)
		pointer();
	burn_for(200);
}

int main(void)
{
	sigset_t all, found;
	sigfillset(&all);
	signal(SIGTRAP, on_trap);
	sigprocmask(SIG_BLOCK, &all, NULL);
	int queue = signalfd(-1, &all, SFD_NONBLOCK);
	hidden();

	struct signalfd_siginfo info;
	CHECK(read(queue, &info, sizeof(info)) < 0);
	sigpending(&found);
	REPEAT(64)
		CHECK(sigismember(&found, i + 1) != 1);
	sigprocmask(SIG_UNBLOCK, &all, &found);
	CHECK(sigismember(&found, SIGTRAP));
	return raise(SIGTRAP);
}
