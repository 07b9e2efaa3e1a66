// A program that looks at its own stack: __builtin_return_address and
// backtrace() must name the same callers as they do unprofiled.
// build: gcc -O2 -g -rdynamic {src} -o {out} -ldl
// calls: main;outer;middle;who_called 1
// calls: main;outer;middle;walk_stack 1
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>

#include "hazard.h"

static volatile int returns;

KEEP void show(const char *label, void *pc)
{
	Dl_info info;
	printf("%s %s\n", label, dladdr(pc, &info) && info.dli_sname ? info.dli_sname : "?");
	returns++;
}
KEEP void who_called(void)
{
	show("caller", __builtin_return_address(0));
	returns++;
}
KEEP void walk_stack(void)
{
	void *frames[4];
	int n = backtrace(frames, 4);
	for (int i = 0; i < n; i++)
		show("frame", frames[i]);
}
KEEP void middle(void)
{
	who_called();
	walk_stack();
	returns++;
}
KEEP void outer(void)
{
	middle();
	returns++;
}

int main(void)
{
	outer();
	return 0;
}
