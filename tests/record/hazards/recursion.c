// Direct recursion 50,000 frames deep, and mutual recursion 10,001 frames deep.
// calls: descend 50000
// calls: main;descend 1
// calls: descend;descend 49999
// calls: descend;bottom 1
// calls: main;ping 1
// calls: ping;pong 5000
// calls: pong;ping 5000
// calls: ping;bottom 1
#include <stdio.h>

#include "hazard.h"

static volatile long unwound;
void pong(int n);

KEEP void bottom(void)
{
	unwound += 1000000;
}
KEEP void descend(int n)
{
	if (n > 1)
		descend(n - 1);
	else
		bottom();
	unwound++;
}
KEEP void ping(int n)
{
	if (n > 0)
		pong(n - 1);
	else
		bottom();
	unwound++;
}
KEEP void pong(int n)
{
	ping(n - 1);
	unwound++;
}

int main(void)
{
	descend(50000);
	ping(10000);
	printf("%ld\n", unwound);
	return 0;
}
