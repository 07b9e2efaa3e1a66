// Makes Duktape repeat itself exactly, so that two tools' counts can be compared. It seeds its
// hashes and its sort from the time of day and from the address of its first allocation.
// Link with -no-pie -Wl,--wrap=malloc,--wrap=free,--wrap=gettimeofday.
#include <stddef.h>
#include <sys/mman.h>
#include <sys/time.h>

void *__real_malloc(size_t size);
void __real_free(void *block);

static void *first_block;

void *__wrap_malloc(size_t size)
{
	if (first_block)
		return __real_malloc(size);
	first_block = mmap((void *)0x200000000, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	return first_block == MAP_FAILED ? NULL : first_block;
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
