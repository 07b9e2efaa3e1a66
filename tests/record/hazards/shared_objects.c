// A linked shared library, and two plugins loaded and unloaded in turn (a, b, a)
// so that different functions can occupy the same addresses.
// build: gcc -O2 -g -shared -fPIC -DPLUGIN=linked {src} -o {dir}/liblinked.so
// build: gcc -O2 -g -shared -fPIC -DPLUGIN=a {src} -o {dir}/plugin_a.so
// build: gcc -O2 -g -shared -fPIC -DPLUGIN=b {src} -o {dir}/plugin_b.so
// build: gcc -O2 -g {src} -o {out} -L{dir} -llinked -Wl,-rpath,{dir} -ldl
// calls: main;linked_run;linked_leaf 50
// calls: main;use_plugin;a_run 2
// calls: main;use_plugin;a_run;a_leaf 500
// calls: main;use_plugin;b_run;b_leaf 200
// calls: main;use_plugin;a_run;host_callback 2

#include "hazard.h"

#ifdef PLUGIN
#define JOIN(a, b) a##b
#define NAME(a, b) JOIN(a, b)

KEEP static long NAME(PLUGIN, _leaf)(long x)
{
	return x * 7 + 1000;
}
KEEP long NAME(PLUGIN, _run)(int n, long (*callback)(long))
{
	long sum = 0;
	for (int i = 0; i < n; i++)
		sum += NAME(PLUGIN, _leaf)(i);
	return callback(sum) + 1;
}
#else
#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>

typedef long run_fn(int, long (*)(long));
run_fn linked_run;

KEEP long host_callback(long x)
{
	return x * 3 + 1000;
}
KEEP long use_plugin(const char *dir, const char *file, const char *symbol, int n)
{
	char path[4096];
	snprintf(path, sizeof path, "%s/%s", dir, file);
	void *handle = dlopen(path, RTLD_NOW);
	if (!handle)
		return -1;
	long result = ((run_fn *)dlsym(handle, symbol))(n, host_callback);
	dlclose(handle);
	return dlopen(path, RTLD_NOW | RTLD_NOLOAD) ? -2 : result;
}

int main(int argc, char **argv)
{
	const char *dir = dirname(strdup(argc ? argv[0] : "."));
	printf("%ld\n", linked_run(50, host_callback));
	printf("%ld\n", use_plugin(dir, "plugin_a.so", "a_run", 100));
	printf("%ld\n", use_plugin(dir, "plugin_b.so", "b_run", 200));
	printf("%ld\n", use_plugin(dir, "plugin_a.so", "a_run", 400));
	return 0;
}
#endif
