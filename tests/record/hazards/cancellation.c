// Threads are cancelled while they wait and while they run, and one leaves by pthread_exit. glibc
// does this with a signal of its own and a forced unwind.
// each longjmp:
// each unwinding: -fexceptions
// calls: waiter;clean_up 20
// calls: runner 20
// calls: leaver;leave 20
// calls: clean_up;leaf 40
#include <semaphore.h>

#include "tasks.h"

static sem_t ready;

DEFINE_LEAF

KEEP void clean_up(void *unused)
{
	LEAVES(1);
}
KEEP void small(void)
{
	NO_TAIL;
}
KEEP void leave(void)
{
	pthread_exit(PTHREAD_CANCELED);
}

KEEP void *waiter(void *unused)
{
	pthread_cleanup_push(clean_up, NULL);
	sem_post(&ready);
	pause();
	pthread_cleanup_pop(0);
	return unused;
}

KEEP void *runner(void *unused)
{
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (long round = 0;; round++) {
		small();
		if (round == 1000)
			sem_post(&ready);
	}
}

KEEP void *leaver(void *unused)
{
	pthread_cleanup_push(clean_up, NULL);
	sem_post(&ready);
	leave();
	pthread_cleanup_pop(0);
	return unused;
}

int main(void)
{
	void *(*const bodies[])(void *) = {waiter, runner, leaver};
	sem_init(&ready, 0, 0);
	REPEAT(60) {
		void *result;
		pthread_t thread = start_thread(bodies[i % 3]);
		sem_wait(&ready);
		pthread_cancel(thread);
		CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
	}
	return 0;
}
