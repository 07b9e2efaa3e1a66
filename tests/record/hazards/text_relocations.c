// The loader writes an address into a function's first instruction.
// build: gcc -O2 -g -shared -fno-pic -mcmodel=large -DLIBRARY {src} -o {dir}/libtext.so -Wl,-z,notext
// build: gcc -O2 -g {src} -o {out} -Wl,-rpath,{dir}
// calls-if-known: read_cell 100
#include <dlfcn.h>

#include "hazard.h"

#ifdef LIBRARY
long cell = 42;

KEEP long read_cell(void)
{
	return cell;
}
#else
int main(void)
{
	long (*function)(void) = dlsym(dlopen("libtext.so", RTLD_NOW), "read_cell");
	REPEAT(100)
		CHECK(function() == 42);
	return 0;
}
#endif
