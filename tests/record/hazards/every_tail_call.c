// A function that is entered by a jump is a child of the one that jumped, by whatever kind of jump,
// and whether that one was called directly or through a pointer.
// each direct: -DPOINTER=
// each by-pointer: -DPOINTER=volatile
// build: gcc -O2 -g -shared -fPIC -DLIBRARY {src} -o {dir}/libfar.so
// build: gcc -O2 -g {each} {src} -o {out} -L{dir} -lfar -Wl,-rpath,{dir}
// calls: main;target 100
// calls: main;near_jump;target 100
// calls: main;short_jump;target 100
// calls: main;near_branch;target 50
// calls: main;short_branch;target 50
// calls: main;by_register;target 100
// calls: main;by_memory;target 100
// calls: main;after_frame;target 100
// calls: main;after_frame;leaf 100
// calls: main;chain;by_register;target 100
// calls: main;chain;by_register;target;leaf 100
// calls: main;from_cold;target 100
// calls: main;by_plt;far_away 100
// calls: main;by_got;far_away 100
// calls: main;by_plt;far_away;target 100
// calls: main;by_got;far_away;target 100
// calls: main;through_libc;compare 100
// calls: main;leaf 1400
// calls: target 1100
#include "hazard.h"

#ifndef POINTER
#define POINTER
#endif

typedef void jumper(long odd, void (*to)(void));

#ifdef LIBRARY
ASM_FUNCTION(far_away, "nopl 1(%rax, %rax); jmp *%rsi")
#else
DEFINE_LEAF

void target(void);
void (*global)(void) = target;

#define FILLER "nopl 1(%rax, %rax);"

ASM_FUNCTION(near_jump, FILLER "{disp32} jmp target")
ASM_FUNCTION(near_branch, FILLER "test %edi, %edi; {disp32} jnz target; ret")
ASM_FUNCTION(short_jump, FILLER "jmp 1f")
ASM_FUNCTION(short_branch, FILLER "test %edi, %edi; jnz 1f; ret")
ASM_FUNCTION(target, "1:" FILLER "save %rax; call leaf; restore %rax; ret")
ASM_FUNCTION(by_register, FILLER "jmp *%rsi")
ASM_FUNCTION(by_memory, "jmp *global(%rip)")
ASM_FUNCTION(after_frame, FILLER "save %rsi; call leaf; restore %rax; jmp *%rax")
ASM_FUNCTION(chain, "{disp32} jmp by_register")
ASM_FUNCTION(from_cold, FILLER "{disp32} jmp 2f")
ASM_FUNCTION(from_cold.cold, "2: {disp32} jmp target")
ASM_FUNCTION(by_plt, "jmp far_away@PLT")
ASM_FUNCTION(by_got, "jmp *far_away@GOTPCREL(%rip)")

jumper near_jump, near_branch, short_jump, short_branch, by_register, by_memory, after_frame, chain,
	from_cold, by_plt, by_got;

KEEP int compare(const void *a, const void *b)
{
	return *(const char *)a - *(const char *)b;
}

KEEP void through_libc(long odd, void (*to)(void))
{
	static char pair[2];
	qsort(pair, 2, 1, compare);
}

// The call of `leaf` shows that the jump left nothing behind.
#define CALL(function)                             \
	({                                         \
		jumper *POINTER callee = function; \
		callee(i & 1, target);             \
		leaf();                            \
	})

int main(void)
{
	REPEAT(100) {
		target();
		leaf();
		CALL(near_jump);
		CALL(near_branch);
		CALL(short_jump);
		CALL(short_branch);
		CALL(by_register);
		CALL(by_memory);
		CALL(after_frame);
		CALL(chain);
		CALL(from_cold);
		CALL(by_plt);
		CALL(by_got);
		CALL(through_libc);
		leaf();
	}
	return 0;
}
#endif
