// 2,000 short-lived threads, four at a time, each with a thread-specific-data
// destructor that runs after its start routine has returned.
// calls: worker 2000
// calls: worker;leaf 20000
// calls: on_thread_exit;leaf 2000
#include <pthread.h>
#include <stdio.h>

#include "hazard.h"

static pthread_key_t key;
static _Atomic long total;

KEEP long leaf(long x)
{
	return x * 7 + 1000;
}
KEEP void on_thread_exit(void *value)
{
	total += leaf(value != NULL);
}
KEEP void *worker(void *arg)
{
	pthread_setspecific(key, &key);
	for (int i = 0; i < 10; i++)
		total += leaf(i);
	return arg;
}

int main(void)
{
	pthread_key_create(&key, on_thread_exit);
	for (int batch = 0; batch < 500; batch++) {
		pthread_t threads[4];
		for (int i = 0; i < 4; i++)
			if (pthread_create(&threads[i], NULL, worker, NULL))
				return 1;
		for (int i = 0; i < 4; i++)
			pthread_join(threads[i], NULL);
	}
	printf("%ld\n", total);
	return 0;
}
