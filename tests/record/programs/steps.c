// Does what its arguments say, or with none, what the lines of its input say. Each step is a word
// and a number, and is answered with a number, so a test knows just where the program is.
#define _GNU_SOURCE
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "../hazards/contexts.h"
#include "../hazards/tasks.h"

extern const unsigned char __executable_start[], etext[];
static long amount;
static volatile long rounds_of_load;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

KEEP long call(void)
{
	LEAVES(amount);
	return leaves;
}
KEEP long other(void)
{
	LEAVES(amount);
	return leaves;
}
KEEP long contexts(void)
{
	branch_0(amount);
	return leaves;
}
KEEP long burn(void)
{
	burn_for(amount);
	return 0;
}
KEEP long nap(void)
{
	CHECK(usleep(1000 * amount) == 0);
	return 0;
}
KEEP long pid(void)
{
	return getpid();
}
KEEP long quit(void)
{
	exit(amount);
}

KEEP long measure(void)
{
	const char *volatile text = "text";
	long sum = 0;
	REPEAT(amount)
		sum += strspn(text, text);
	return sum;
}

// A hash of the program's code, which differs while it is patched.
KEEP long code(void)
{
	unsigned long hash = 0;
	for (const unsigned char *byte = __executable_start; byte < etext; byte++)
		hash = hash * 31 + *byte;
	return hash >> 1;
}

KEEP void *in_thread(void *unused)
{
	prctl(PR_SET_NAME, "helper");
	LEAVES(amount);
	return unused;
}
KEEP long thread(void)
{
	run_threads(1, in_thread);
	return leaves;
}
KEEP void in_child(void)
{
	LEAVES(amount);
	_exit(0);
}
KEEP long child(void)
{
	run_child(in_child);
	return 0;
}

KEEP void *wait_for_lock(void *unused)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	return unused;
}

// Holds a lock that another thread wants.
KEEP long hold(void)
{
	pthread_mutex_lock(&lock);
	pthread_t waiter = start_thread(wait_for_lock);
	burn();
	pthread_mutex_unlock(&lock);
	return pthread_join(waiter, NULL);
}

// How often a thread woke while it slept once.
KEEP long wakings(void)
{
	struct rusage before, after;
	getrusage(RUSAGE_THREAD, &before);
	nap();
	getrusage(RUSAGE_THREAD, &after);
	return after.ru_nvcsw - before.ru_nvcsw;
}

// Stays in a signal handler, which struck among a function's first bytes, until a line comes.
ASM_FUNCTION(second_faults, "xor %eax, %eax; add (%rdi), %eax; add $7, %eax; ret")
int second_faults(void *);

KEEP void on_fault(int number, siginfo_t *info, void *context)
{
	char line[64];
	CHECK(write(1, "0\n", 2) == 2 && read(0, line, sizeof(line)) > 0);
	mprotect(info->si_addr, 1, PROT_READ);
}

KEEP long fault(void)
{
	sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
		  NULL);
	return second_faults(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

// The load: threads that check their own work, and end the program if it goes wrong.
ASM_FUNCTION(early_call, "save %rax; call *%rsi; restore %rcx; ret")
ASM_FUNCTION(short_steps, "xor %eax, %eax; inc %eax; nop; add %rdi, %rax; ret")
long early_call(long, long (*)(long)), short_steps(long);

KEEP long busy_leaf(long x)
{
	REPEAT(20)
		OPAQUE(x);
	return x * 3;
}
KEEP long busy_jump(long x)
{
	return busy_leaf(x + 1);
}
KEEP void on_signal(int number)
{
	CHECK(busy_jump(number) == 3 * number + 3);
}

KEEP void *busy(void *forever)
{
	do {
		REPEAT(1000)
			CHECK(early_call(i, busy_jump) + short_steps(i) == 4 * i + 4);
		raise(SIGUSR1);
	} while (forever);
	return NULL;
}

KEEP void busy_child(void)
{
	busy(NULL);
	_exit(0);
}

KEEP void *churn(void *unused)
{
	struct epoll_event event;
	for (int poller = epoll_create1(0);; rounds_of_load++) {
		run_threads(2, busy);
		pid_t pid = fork();
		if (pid == 0)
			busy_child();
		await_success(pid);
		CHECK(epoll_wait(poller, &event, 1, 2) == 0);
	}
	return unused;
}

KEEP long load(void)
{
	pthread_t thread;
	signal(SIGUSR1, on_signal);
	start_thread(churn);
	REPEAT(amount)
		CHECK(pthread_create(&thread, NULL, busy, &thread) == 0);
	return 0;
}

KEEP long progress(void)
{
	return rounds_of_load;
}

HELPER void take_step(const char *word)
{
#define STEP(name)          \
	{                   \
#name, name \
	}
	static const struct {
		const char *word;
		long (*run)(void);
	} steps[] = {
		STEP(call),  STEP(other),  STEP(contexts), STEP(burn), STEP(nap),
		STEP(pid),   STEP(quit),   STEP(measure),  STEP(code), STEP(thread),
		STEP(child), STEP(hold),   STEP(wakings),  STEP(load), STEP(progress),
		STEP(fault), {NULL, NULL},
	};
	int i = 0;
	while (steps[i].word && strcmp(steps[i].word, word) != 0)
		i++;
	CHECK(steps[i].word);
	printf("%ld\n", steps[i].run());
	fflush(stdout);
}

int main(int argc, char **argv)
{
	// Where Yama lets only ancestors trace a process, this lets the test's fnprof attach.
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (int i = 1; i + 1 < argc; i += 2) {
		amount = atol(argv[i + 1]);
		take_step(argv[i]);
	}
	char line[64], word[64];
	while (argc == 1 && fgets(line, sizeof(line), stdin) &&
	       sscanf(line, "%63s %ld", word, &amount) > 0)
		take_step(word);
	return 0;
}
