// The program keeps data of its own behind the GS register, as Wine and some runtimes do: from the
// start, or in a plugin that it loads when it is already being counted.
// each system-call: -DUSER
// each instruction: -DUSER -DINSTRUCTION
// each plugin:
// build[plugin]: gcc -O2 -g -shared -fPIC -DUSER -DPLUGIN {src} -o {dir}/plugin.so
// build: gcc -O2 -g {each} {src} -o {out} -Wl,-rpath,{dir}
// calls-if-known: leaf 3000
// share: main 80 100
// note: GS
#include <asm/prctl.h>
#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hazard.h"

#ifdef USER
KEEP void use_gs(void (*work)(void))
{
	static long data[512] = {42};
	long first;
#ifdef INSTRUCTION
	if (getauxval(AT_HWCAP2) & 2)
		__asm__ volatile("wrgsbase %0" : : "r"(data));
	else
#endif
		CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, data) == 0);
	work();
	__asm__ volatile("mov %%gs:0, %0" : "=r"(first) : : "memory");
	CHECK(first == 42);
	REPEAT(511)
		CHECK(data[i + 1] == 0);
}
#endif

#ifndef PLUGIN
DEFINE_LEAF

KEEP void work(void)
{
	LEAVES(1000);
	burn_for(60);
}

int main(void)
{
	work();
#ifndef USER
	void (*use_gs)(void (*)(void)) = dlsym(dlopen("plugin.so", RTLD_NOW), "use_gs");
#endif
	use_gs(work);
	work();
	return 0;
}
#endif
