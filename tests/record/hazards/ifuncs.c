// Resolvers run while the program is still being relocated, before any constructor.
// each dynamic: -Wl,-z,now
// each lazy: -Wl,-z,lazy
// each static: -static
// calls: resolve 1
// calls: resolve;prefers_fast 1
// calls: main;fast 1000
// calls: main;fast;leaf 1000
// calls: slow 0
#include "hazard.h"

DEFINE_LEAF

KEEP static int prefers_fast(void)
{
	return leaves == 0;
}
KEEP static void fast(void)
{
	LEAVES(1);
}
KEEP static void slow(void)
{
	LEAVES(2);
}
KEEP static void (*resolve(void))(void)
{
	return prefers_fast() ? fast : slow;
}

void chosen(void) __attribute__((ifunc("resolve")));

int main(void)
{
	REPEAT(1000)
		chosen();
	printf("%ld\n", leaves);
	return 0;
}
