// Counts calling contexts by unwinding the whole stack with libunwind at every call. The program's
// assembly is edited to call `enter` first in each function, and to set `jumped` before each tail
// call. At exit, "contexts.txt" gets a line for each context: its parent's line number (0 for
// none), an address in its function and its calls.
#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "../hazards/hazard.h"

enum {
	MAX_DEPTH = 4096,
	MAX_CONTEXTS = 1 << 22
};

static struct context {
	void *function;
	long calls;
	int parent, first_child, sibling;
} contexts[MAX_CONTEXTS];
static int context_count = 1;
static int running[MAX_DEPTH]; // The context that last began at each depth of the stack.

extern char __executable_start[], etext[];
char jumped;

#define EACH_VECTOR ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15;"

// Keeps every register, and aligns the stack, which gcc does not do for all calls.
ASM_FUNCTION(enter,
	     "save %rbp; .cfi_rel_offset %rbp, 0; mov %rsp, %rbp; .cfi_def_cfa_register %rbp;"
	     ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; push %\\r; .endr;"
	     "and $-16, %rsp; sub $256, %rsp;" EACH_VECTOR "movaps %xmm\\n, 16 * \\n(%rsp); .endr;"
	     "mov 8(%rbp), %rdi; call count_entry;" EACH_VECTOR
	     "movaps 16 * \\n(%rsp), %xmm\\n; .endr;"
	     "lea -72(%rbp), %rsp;"
	     ".irp r, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp; pop %\\r; .endr; ret")

KEEP void count_entry(void *function)
{
	static void *frames[MAX_DEPTH];
	int depth = 0, count = unw_backtrace(frames, MAX_DEPTH);
	CHECK(count < MAX_DEPTH);
	REPEAT(count)
		depth += (char *)frames[i] >= __executable_start && (char *)frames[i] < etext;

	int parent = running[jumped ? depth : depth - 1];
	int *link = &contexts[parent].first_child;
	while (*link && contexts[*link].function != function)
		link = &contexts[*link].sibling;
	if (!*link) {
		CHECK(context_count < MAX_CONTEXTS);
		*link = context_count++;
		contexts[*link] = (struct context){.function = function, .parent = parent};
	}
	contexts[*link].calls++;
	running[depth] = *link;
	jumped = 0;
}

__attribute__((destructor)) static void write_contexts(void)
{
	FILE *out = fopen("contexts.txt", "w");
	for (struct context *at = contexts + 1; at < contexts + context_count; at++)
		fprintf(out, "%d %ld %ld\n", at->parent, (long)at->function, at->calls);
	fclose(out);
}
