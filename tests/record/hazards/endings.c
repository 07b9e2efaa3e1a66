// Ends half-way through, with frames open. The counts up to that point must survive.
// each abort: -DEND=abort()
// each _exit: -DEND=_exit(7)
// each kill: -DEND=raise(SIGKILL)
// each term: -DEND=raise(SIGTERM)
// each trap: -DEND=raise(SIGTRAP)
// each segv: -DEND=*nowhere=1
// each null-call: -DEND=nothing()
// each illegal: -DEND=__builtin_trap()
// status[abort]: 134
// status[_exit]: 7
// status[kill]: 137
// status[term]: 143
// status[trap]: 133
// status[segv,null-call]: 139
// status[illegal]: 132
// calls: main;run;step 5001
// calls: main;run;step;leaf 5000
// calls: main;run;step;die 1
// calls: bystander;leaf 700
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "hazard.h"

#ifndef END
#define END abort()
#endif

int *volatile nowhere;
void (*volatile nothing)(void);
static sem_t ready;

DEFINE_LEAF

KEEP void *bystander(void *unused)
{
	LEAVES(700);
	sem_post(&ready);
	pause();
	return unused;
}

KEEP void die(void)
{
	printf("%ld\n", leaves);
	fflush(stdout);
	END;
	NO_TAIL;
}

KEEP void step(long i)
{
	if (i == 5000)
		die();
	else
		leaf();
	NO_TAIL;
}
KEEP void run(void)
{
	REPEAT(10000)
		step(i);
}

int main(void)
{
	pthread_t thread;
	sem_init(&ready, 0, 0);
	pthread_create(&thread, NULL, bystander, NULL);
	sem_wait(&ready);
	run();
	return 0;
}
