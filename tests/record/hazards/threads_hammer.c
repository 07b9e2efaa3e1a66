// Eight threads call one function at the same time: no update may be lost.
// calls: worker 8
// calls: worker;hot 800000
#include <pthread.h>
#include <stdio.h>

#include "hazard.h"

static pthread_barrier_t start;

KEEP long hot(long x)
{
	return x * 3 + (x >> 4);
}
KEEP void *worker(void *result)
{
	long sum = 0;
	for (int round = 0; round < 4; round++) {
		pthread_barrier_wait(&start);
		for (long i = 0; i < 25000; i++)
			sum += hot(i);
	}
	*(long *)result = sum;
	return NULL;
}

int main(void)
{
	pthread_t threads[8];
	long results[8], sum = 0;
	pthread_barrier_init(&start, NULL, 8);
	for (int i = 0; i < 8; i++)
		pthread_create(&threads[i], NULL, worker, &results[i]);
	for (int i = 0; i < 8; i++) {
		pthread_join(threads[i], NULL);
		sum += results[i];
	}
	printf("%ld\n", sum);
	return 0;
}
