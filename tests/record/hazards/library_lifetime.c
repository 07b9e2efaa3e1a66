// Code that runs before and after main in libraries, linked and opened, and in .preinit_array.
// build: gcc -O2 -g -shared -fPIC -DLIBRARY {src} -o {dir}/liblinked.so
// build: gcc -O2 -g -shared -fPIC -DLIBRARY {src} -o {dir}/opened.so -Wl,-Bsymbolic
// build: gcc -O2 -g {src} -o {out} -Wl,--no-as-needed -L{dir} -llinked -Wl,-rpath,{dir}
// calls: earliest;leaf 7
// calls: on_load 4
// calls: on_load;leaf 40
// calls: on_unload;leaf 400
// calls: main;on_load 3
#define _GNU_SOURCE
#include <dlfcn.h>

#include "hazard.h"

DEFINE_LEAF

#ifdef LIBRARY
KEEP __attribute__((constructor)) static void on_load(void)
{
	LEAVES(10);
}
KEEP __attribute__((destructor)) static void on_unload(void)
{
	LEAVES(100);
}
#else
KEEP static void earliest(void)
{
	LEAVES(7);
}
__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = earliest;

int main(void)
{
	CHECK(dlclose(dlopen("opened.so", RTLD_NOW)) == 0);
	CHECK(dlclose(dlmopen(LM_ID_NEWLM, "opened.so", RTLD_NOW)) == 0);
	CHECK(dlopen("opened.so", RTLD_LAZY));
	return 0;
}
#endif
