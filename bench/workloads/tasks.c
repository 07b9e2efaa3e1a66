// Threads and processes, for their cost under a profiler.
//   tasks threads N    creates and joins N threads, one after another
//   tasks spawn N      forks and executes itself N times, one after another
//   tasks busy N       N threads at once, each making the same small calls; prints their number
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

enum {
	MAX_BUSY = 64,
	BUSY_ROUNDS = 50000000,
	CALLS_PER_ROUND = 3,
};

KEEP unsigned long mix(unsigned long x)
{
	return x * 6364136223846793005UL + (x >> 32) + 1;
}

KEEP unsigned long mix_twice(unsigned long x)
{
	return mix(x) ^ mix(x + 1);
}

KEEP void *work(void *rounds)
{
	unsigned long x = 0;
	for (long i = 0; i < (long)rounds; i++)
		x = mix_twice(x);
	return (void *)x;
}

static int run_threads(long count, long rounds)
{
	pthread_t threads[MAX_BUSY];
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, (void *)rounds))
			return 1;
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

static int run_child(const char *self)
{
	pid_t pid = fork();
	if (pid == 0) {
		execl(self, self, NULL);
		_exit(127);
	}
	int status;
	return pid < 0 || waitpid(pid, &status, 0) != pid || status != 0;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 0;
	long count = strtol(argv[2], NULL, 10);
	if (strcmp(argv[1], "busy") == 0) {
		printf("%ld\n", (long)BUSY_ROUNDS * CALLS_PER_ROUND);
		return count > MAX_BUSY || run_threads(count, BUSY_ROUNDS);
	}
	for (long i = 0; i < count; i++)
		if (strcmp(argv[1], "spawn") == 0 ? run_child(argv[0]) : run_threads(1, 1))
			return 1;
	return 0;
}
