// A plugin is rebuilt between two loads, under the same path and in the same file. Another is
// deleted once loaded, and a third is loaded from memory.
// build: gcc -O2 -g -shared -fPIC -DPLUGIN=old_work {src} -o {dir}/old.so
// build: gcc -O0 -g -shared -fPIC -DPLUGIN=new_work {src} -o {dir}/new.so
// build: gcc -O1 -g -shared -fPIC -DPLUGIN=memory_work {src} -o {dir}/memory.so
// build: gcc -O2 -g {src} -o {out}
// run: {out} {dir}
// calls: main;use;old_work 100
// calls: main;use;new_work 200
// calls: main;use;memory_work 300
// calls: new_work;leaf 600
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "hazard.h"

#ifdef PLUGIN
DEFINE_LEAF

KEEP void PLUGIN(void)
{
	LEAVES(3);
}
#else
static void copy(int folder, const char *name, int to)
{
	CHECK(ftruncate(to, 0) == 0 && lseek(to, 0, SEEK_SET) == 0);
	CHECK(sendfile(to, openat(folder, name, O_RDONLY), NULL, 1 << 20) > 0);
}

KEEP void use(void *plugin, const char *name, long times)
{
	CHECK(plugin);
	void (*work)(void) = dlsym(plugin, name);
	REPEAT(times)
		work();
	CHECK(dlclose(plugin) == 0);
}

int main(int argc, char **argv)
{
	int folder = open(argv[argc - 1], O_RDONLY), file = creat("plugin.so", 0777);
	copy(folder, "old.so", file);
	use(dlopen("./plugin.so", RTLD_NOW), "old_work", 100);
	copy(folder, "new.so", file);
	void *plugin = dlopen("./plugin.so", RTLD_NOW);
	unlink("plugin.so");
	use(plugin, "new_work", 200);

	char path[64];
	file = memfd_create("plugin", 0);
	copy(folder, "memory.so", file);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	use(dlopen(path, RTLD_NOW), "memory_work", 300);
	return 0;
}
#endif
