// Time in the kernel belongs to the function that made the system call.
// share: in_kernel 35 65
// share: in_user 35 65
#include <fcntl.h>
#include <unistd.h>

#include "hazard.h"

KEEP void in_kernel(void)
{
	static char buffer[1 << 16];
	int zero = open("/dev/zero", O_RDONLY);
	for (long end = thread_milliseconds() + 300; thread_milliseconds() < end;)
		REPEAT(100)
			CHECK(read(zero, buffer, sizeof(buffer)) == sizeof(buffer));
}

KEEP void in_user(void)
{
	burn_for(300);
}

int main(void)
{
	in_kernel();
	in_user();
	return 0;
}
