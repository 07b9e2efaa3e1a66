// Makes Duktape repeat itself exactly, so that two tools' counts can be compared. It seeds its
// hashes and its sort from the time of day and from the address of its first allocation.
// Link with -no-pie -Wl,--wrap=malloc,--wrap=free,--wrap=gettimeofday.
#include <stdbool.h>
#include <stddef.h>
#include <sys/time.h>

void *__real_malloc(size_t size);
void __real_free(void *block);

static _Alignas(max_align_t) char first_block[1 << 16];

void *__wrap_malloc(size_t size)
{
	static bool used;
	if (used || size > sizeof(first_block))
		return __real_malloc(size);
	used = true;
	return first_block;
}

void __wrap_free(void *block)
{
	if (block != first_block)
		__real_free(block);
}

int __wrap_gettimeofday(struct timeval *time, void *zone)
{
	(void)zone;
	*time = (struct timeval){.tv_sec = 1000000000};
	return 0;
}
