// Threads load, use and unload one plugin at once, while its code is being patched.
// build: gcc -O2 -g -shared -fPIC -DPLUGIN {src} -o {dir}/plugin.so
// build: gcc -O2 -g {src} -o {out} -Wl,-rpath,{dir}
// calls: user;plugin_work 400
// calls: user;plugin_work;leaf 40000
#include <dlfcn.h>

#include "tasks.h"

#ifdef PLUGIN
DEFINE_LEAF

KEEP void plugin_work(void)
{
	LEAVES(100);
}
#else
KEEP void *user(void *unused)
{
	REPEAT(100) {
		void *plugin = dlopen("plugin.so", RTLD_NOW);
		((void (*)(void))dlsym(plugin, "plugin_work"))();
		dlclose(plugin);
	}
	return unused;
}

int main(void)
{
	run_threads(4, user);
	return 0;
}
#endif
