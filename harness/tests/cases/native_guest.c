/*
 * What a tracer can disturb, for any target. The first argument names a scene, and a second
 * one calls copy_code(). The exit status is 0 if the program found everything as it would without a
 * tracer.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
#define KEEP(value) __asm__ volatile("" : "+r"(value) : : "memory")

static char **arguments;

/* The program's own account of its stack: each function notes where it will return to. */
static __thread uint64_t callers[16];
static __thread unsigned depth;
#define ENTER() (callers[depth++] = (uintptr_t)__builtin_return_address(0))
#define LEAVE() (callers[--depth] = 0)

FRAME static void report(void)
{
	ENTER();
	if (write(STDOUT_FILENO, callers, sizeof(callers)) < 0)
		abort();
	LEAVE();
}

FRAME static void reporting_handler(int number)
{
	ENTER();
	report();
	if (number == SIGUSR1)
		raise(SIGUSR2);
	LEAVE();
}

FRAME static int reporting_order(const void *left, const void *right)
{
	ENTER();
	report();
	LEAVE();
	return *(const char *)left - *(const char *)right;
}

FRAME static void *reporting_thread(void *unused)
{
	ENTER();
	report();
	LEAVE();
	return unused;
}

static jmp_buf landing;

FRAME static void jumper(void)
{
	ENTER();
	report();
	LEAVE();
	longjmp(landing, 1);
}

FRAME static int account(void)
{
	char pair[] = {2, 1};
	pthread_t thread;
	int status;

	ENTER();
	signal(SIGUSR1, reporting_handler);
	signal(SIGUSR2, reporting_handler);
	raise(SIGUSR1);
	qsort(pair, 2, 1, reporting_order);
	pthread_create(&thread, NULL, reporting_thread, NULL);
	pthread_join(thread, NULL);
	if (!setjmp(landing))
		jumper();
	const pid_t child = fork();

	if (child)
		waitpid(child, &status, 0);
	report();
	if (!child)
		_exit(0);
	LEAVE();
	return status;
}

FRAME static int vdso(void)
{
	struct timespec now;

	/* A finer clock is read again whenever it has ticked, which a slow step never outruns. */
	return clock_gettime(CLOCK_REALTIME_COARSE, &now) || clock_getres(CLOCK_MONOTONIC, &now);
}

static long counter, exchanged;
static long (*elsewhere)(void);

FRAME static void count(void)
{
	long seen = exchanged;

	if (elsewhere)
		elsewhere();
	__atomic_add_fetch(&counter, 1, __ATOMIC_SEQ_CST);
	while (!__atomic_compare_exchange_n(&exchanged, &seen, seen + 1, 0, __ATOMIC_SEQ_CST,
					    __ATOMIC_SEQ_CST))
		;
}

static pthread_barrier_t start;

static void *counting_thread(void *unused)
{
	pthread_barrier_wait(&start);
	for (int i = 0; i < 20; i++)
		count();
	return unused;
}

/* The first thread waits in a call that fails if it is so much as stopped. */
FRAME static int atomics(void)
{
	pthread_t threads[3];
	struct epoll_event event;
	const int poller = epoll_create1(0);

	pthread_barrier_init(&start, NULL, 4);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, counting_thread, NULL);
	pthread_barrier_wait(&start);
	const int waited = epoll_wait(poller, &event, 1, 100);

	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	return waited || counter != 60 || exchanged != 60;
}

static volatile int traps;

FRAME static void trap_handler(int number)
{
	traps += number == SIGTRAP || number == SIGSEGV;
}

/* A tracer's own traps and faults must leave the program's handlers and mask alone. */
FRAME static int masks(void)
{
	sigset_t all, after;

	signal(SIGTRAP, trap_handler);
	signal(SIGSEGV, trap_handler);
	raise(SIGTRAP);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	count();
	raise(SIGTRAP);
	raise(SIGSEGV);
	const int while_blocked = traps;

	sigprocmask(SIG_UNBLOCK, &all, &after);
	signal(SIGTRAP, SIG_IGN);
	count();
	raise(SIGTRAP);
	return while_blocked != 1 || traps != 3 || !sigismember(&after, SIGTRAP) ||
	       !sigismember(&after, SIGSEGV);
}

static int channel[2];

FRAME static void feeding_handler(int number)
{
	if (write(channel[1], &number, 1) < 0)
		abort();
}

static void *signalling_thread(void *reader)
{
	usleep(200000);
	pthread_kill(*(pthread_t *)reader, SIGURG);
	usleep(50000);
	pthread_kill(*(pthread_t *)reader, SIGUSR1);
	return NULL;
}

/* A call is started again after a signal that is ignored, and after one that is handled. */
FRAME static int restart(void)
{
	pthread_t self = pthread_self(), other;
	char byte;

	signal(SIGUSR1, feeding_handler);
	return pipe(channel) || pthread_create(&other, NULL, signalling_thread, &self) ||
	       read(channel[0], &byte, 1) != 1 || pthread_join(other, NULL);
}

static void *execing_thread(void *unused)
{
	execl(arguments[0], arguments[0], "once", NULL);
	return unused;
}

FRAME static int spawn(void)
{
	char *words[] = {arguments[0], "once", NULL};
	pthread_t thread;
	pid_t child;
	int status;

	count();
	if (posix_spawn(&child, words[0], NULL, NULL, words, NULL) ||
	    waitpid(child, &status, 0) < 0 || status)
		return 1;
	pthread_create(&thread, NULL, execing_thread, NULL);
	return pause();
}

FRAME static int stop(void)
{
	int stopped, ended;
	const pid_t child = fork();

	if (!child) {
		raise(SIGSTOP);
		count();
		_exit(0);
	}
	waitpid(child, &stopped, WUNTRACED);
	kill(child, SIGCONT);
	waitpid(child, &ended, 0);
	return !WIFSTOPPED(stopped) || ended;
}

FRAME static int once(void)
{
	count();
	return 0;
}

FRAME static long spin(long rounds)
{
	while (rounds--)
		KEEP(rounds);
	return 1;
}

FRAME static long around_spin(void)
{
	long result = spin(20000000);

	KEEP(result);
	count();
	return result;
}

FRAME static int long_call(void)
{
	return around_spin() != 1;
}

FRAME static long rare(void)
{
	return 2;
}

FRAME static long often(int is_late)
{
	long result = is_late ? rare() : 1;

	KEEP(result);
	return result;
}

FRAME static int hot(void)
{
	for (long i = 0; i < 1000000; i++)
		often(0);
	for (int i = 0; i < 100; i++) {
		usleep(10000);
		often(1);
	}
	return 0;
}

FRAME static long mix(long a, double b)
{
	count();
	return a + (long)b;
}

/* Keeps values in the preserved registers of every class across calls. */
FRAME static int preserved(void)
{
	long a = spin(0), b = 2 * spin(0), c = 3 * spin(0), d = 4 * spin(0), e = 5 * spin(0);
	double x = 1.5 * (double)spin(0), y = 2.5 * (double)spin(0);
	const long sum = mix(a, x) + mix(b, y);

	KEEP(a);
	return sum + a + b + c + d + e != 21 || x + y != 4;
}

FRAME static long sink(long frames)
{
	volatile char room[100000];

	room[0] = 1;
	return frames ? sink(frames - 1) + room[0] : 0;
}

/* The kernel grows the first stack as it is used, and x86 clears memory in one instruction. */
FRAME static int large(void)
{
	static char block[20 << 20];
	void *at = block;
	size_t size = sizeof(block);

#if defined __x86_64__ || defined __i386__
	__asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(0) : "memory");
#endif
	return sink(20) != 20 || !at || size > sizeof(block);
}

FRAME static int orphans(void)
{
	for (int i = 0; i < 2; i++) {
		if (fork())
			continue;
		setsid();
		dprintf(STDOUT_FILENO, "%d\n", getpid());
		for (;;)
			i ? pause() : 0;
	}
	return pause();
}

/* From now on `count` calls code that has no symbol, on a page of its own. */
static void copy_code(void)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, (void *)rare, 32);
	__builtin___clear_cache(page, page + 32);
	mprotect(page, 4096, PROT_READ | PROT_EXEC);
	elsewhere = (long (*)(void))(void *)page;
}

int main(int argc, char **argv)
{
#define SCENE(name)                              \
	if (argc > 1 && !strcmp(argv[1], #name)) \
	return name()
	arguments = argv;
	if (argc > 2)
		copy_code();
	SCENE(account);
	SCENE(vdso);
	SCENE(atomics);
	SCENE(masks);
	SCENE(restart);
	SCENE(spawn);
	SCENE(stop);
	SCENE(once);
	SCENE(long_call);
	SCENE(hot);
	SCENE(preserved);
	SCENE(large);
	SCENE(orphans);
	return 2;
}
