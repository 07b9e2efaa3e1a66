// A sanitizer still finds the program's bug, and ends it with its own status.
// build: gcc -O1 -g -fsanitize=address {src} -o {out}
// status: 1
// calls: main;peek 9
#include "hazard.h"

KEEP int peek(const char *text, long at)
{
	return text[at];
}

int main(void)
{
	char *text = calloc(8, 1);
	REPEAT(9)
		peek(text, i);
	free(text);
	return 0;
}
