// One program, built in every way. Its callers move the stack pointer between calls (pushed
// arguments, an array of variable length, a realigned frame) and branch through tables.
// each gcc-O0: gcc -g -O0
// each gcc-O1: gcc -g -O1
// each gcc-O2: gcc -g -O2
// each gcc-O3: gcc -g -O3
// each gcc-Os: gcc -g -Os
// each clang-O0: clang -g -O0
// each clang-O1: clang -g -O1
// each clang-O2: clang -g -O2
// each clang-O3: clang -g -O3
// each clang-Oz: clang -g -Oz
// each no-pie: gcc -g -O2 -fno-pie -no-pie
// each static: gcc -g -O2 -static
// each static-pie: gcc -g -O2 -static-pie
// each cet: gcc -g -O2 -fcf-protection=full -Wl,-z,ibtplt
// each lto: gcc -g -O2 -flto
// each stripped: gcc -O2
// each stripped-static: gcc -O2 -static
// each stripped-clang: clang -Os
// each no-unwind-tables: gcc -O2 -fno-asynchronous-unwind-tables
// each debug-frame-only: gcc -g -O2 -fno-asynchronous-unwind-tables
// each frame-pointers-only: gcc -O2 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
// each unaligned: gcc -g -O2 -falign-functions=1 -falign-loops=1 -falign-jumps=1
// each no-plt: gcc -g -O2 -fno-plt -Wl,-z,now
// each large-model: gcc -g -O2 -mcmodel=large
// each hardened: gcc -g -O2 -fstack-protector-all -fstack-clash-protection -fzero-call-used-regs=all
// each retpoline: gcc -g -O2 -fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk
// each patchable: gcc -g -O2 -fpatchable-function-entry=7,2
// each for-gprof: gcc -g -O2 -pg
// each fentry: gcc -g -O2 -pg -mfentry
// each instrumented: gcc -g -O2 -finstrument-functions
// each gold: gcc -g -O2 -fuse-ld=gold
// each one-segment: gcc -g -O2 -Wl,-z,noseparate-code
// each huge-pages: gcc -g -O2 -Wl,-z,max-page-size=0x200000
// each compressed-dwarf: gcc -g -O2 -gz -gdwarf-4
// each musl: musl-gcc -g -O2
// each musl-static: musl-gcc -g -O2 -static
// each address-sanitizer: gcc -g -O1 -fsanitize=address,undefined
// each clang-address-sanitizer: clang -g -O1 -fsanitize=address
// each thread-sanitizer: gcc -g -O1 -fsanitize=thread
// build: {each} {src} -o {out}
// build[stripped*]: cp {out} {out}.unstripped
// build[stripped*]: strip {out}
// calls: main;left;middle 100
// calls: main;right;middle 200
// calls: main;left;middle;leaf 1000
// calls: main;right;middle;leaf 2000
// calls: main;pushes;eight 100
// calls: main;pushes;eight;leaf 100
// calls: main;pushes;leaf 100
// calls: main;variable;leaf 200
// calls: main;realigned;leaf 100
// calls: main;switches;leaf 150
// calls: main;interprets;leaf 300
// calls: leaf 3950
#include "hazard.h"

static volatile long sum;
static void *volatile escape;

KEEP void leaf(long x)
{
	sum += x;
}
KEEP void middle(void (*f)(long))
{
	OPAQUE(f);
	REPEAT(10)
		f(i);
	NO_TAIL;
}
KEEP void left(void)
{
	REPEAT(100)
		middle(leaf);
	NO_TAIL;
}
KEEP void right(void)
{
	REPEAT(200)
		middle(leaf);
	NO_TAIL;
}

KEEP void eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
	leaf(a + b + c + d + e + f + g + h);
	NO_TAIL;
}

KEEP void pushes(long x)
{
	eight(x, x, x, x, x, x, x, x);
	leaf(x);
	NO_TAIL;
}

KEEP void variable(long size)
{
	leaf(1);
	char array[size];
	escape = array;
	leaf(2);
	escape = NULL;
}

KEEP void realigned(long size)
{
	_Alignas(128) char fixed[128];
	escape = fixed;
	escape = __builtin_alloca(size);
	leaf(3);
	escape = NULL;
}

KEEP void switches(long x)
{
	switch (x % 6) {
	case 0:
		sum ^= 5;
		break;
	case 1:
		leaf(x);
		break;
	case 2:
		sum *= 3;
		leaf(2);
		sum %= 1000;
		break;
	case 3:
		sum -= 7;
		break;
	case 4:
		leaf(sum & 1);
		sum += 11;
		break;
	case 5:
		sum >>= 1;
		break;
	}
	NO_TAIL;
}

KEEP void interprets(const char *code)
{
	static void *const steps[] = {&&add, &&call, &&end};
	goto *steps[*code++ - '0'];
add:
	sum++;
	goto *steps[*code++ - '0'];
call:
	leaf(4);
	goto *steps[*code++ - '0'];
end:
	NO_TAIL;
}

int main(void)
{
	left();
	right();
	REPEAT(100) {
		pushes(i);
		variable(1 + 40 * (i % 9));
		realigned(1 + 24 * (i % 7));
		interprets("0101102");
	}
	REPEAT(300)
		switches(i);
	printf("%ld\n", sum);
	return 0;
}
