// Threads and child processes, for the test programs.
#pragma once

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hazard.h"

HELPER pthread_t start_thread(void *(*body)(void *))
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
	return thread;
}

HELPER void run_threads(int count, void *(*body)(void *))
{
	pthread_t threads[count];
	REPEAT(count)
		threads[i] = start_thread(body);
	REPEAT(count)
		pthread_join(threads[i], NULL);
}

HELPER void await_success(pid_t child)
{
	int status;
	CHECK(child > 0 && waitpid(child, &status, __WALL) == child && status == 0);
}

HELPER void run_child(void (*body)(void))
{
	fflush(stdout);
	pid_t child = fork();
	if (child == 0) {
		body();
		exit(0);
	}
	await_success(child);
}
