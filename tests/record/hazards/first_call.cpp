// A call among a function's first five bytes. The callee must see the true return address, and an
// exception must pass through.
// calls: main;attempt;direct;callee 200
// calls: main;attempt;by_register;callee 200
// calls: main;attempt;by_memory;callee 200
// calls: main;attempt;by_global;callee 200
// calls: main;attempt;by_stack;callee 200
// calls: main;attempt;after_sub;callee 200
// calls: main;attempt;twice;callee 300
// calls: callee 1500
#include "hazard.h"

typedef void action(void);
typedef void relay(action *, action **);

static bool throws;
static char *return_address;

extern "C" {
KEEP void callee(void)
{
	return_address = (char *)__builtin_return_address(0);
	if (throws)
		throw 1;
}

action *global = callee;
relay direct, by_register, by_memory, by_global, by_stack, after_sub, twice;
}

ASM_FUNCTION(direct, "save %rax; call callee; restore %rax; ret")
ASM_FUNCTION(by_register, "save %rax; call *%rdi; restore %rax; ret")
ASM_FUNCTION(by_memory, "save %rax; call *(%rsi); restore %rax; ret")
ASM_FUNCTION(by_global, "save %rax; call *global(%rip); restore %rax; ret")
ASM_FUNCTION(by_stack, "save %rdi; call *(%rsp); restore %rax; ret")
ASM_FUNCTION(after_sub, "sub $8, %rsp; .cfi_adjust_cfa_offset 8; call callee; restore %rax; ret")
ASM_FUNCTION(twice, "save %rdi; call *%rdi; call *(%rsp); restore %rax; ret")

KEEP void attempt(relay *function)
{
	REPEAT(200) {
		throws = i & 1;
		try {
			function(callee, &global);
			CHECK(!throws);
		} catch (int) {
		}
		if (i < 2)
			printf("returns to +%td\n", return_address - (char *)function);
	}
}

int main()
{
	relay *const functions[] = {direct,   by_register, by_memory, by_global,
				    by_stack, after_sub,   twice};
	for (relay *function : functions)
		attempt(function);
	return 0;
}
