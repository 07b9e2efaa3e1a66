// Valgrind emulates parts of its own executable along with the program, so it must not be patched.
// run: valgrind -q {out}
// note: Valgrind
#include <stdio.h>

int main(void)
{
	return puts("emulated") < 0;
}
