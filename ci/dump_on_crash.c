/*
 * Linked into each library of the elfutils build that `make coverage-elfutils` measures. Some
 * samples crash libdw, and gcov would lose the counts of every sample before them.
 */
#include <signal.h>
#include <stddef.h>

void __gcov_dump(void); /* NOLINT(bugprone-reserved-identifier): libgcov's */

static struct sigaction earlier[NSIG];

/* Each library has counters of its own, so the signal goes on to the next one's handler. */
static void dump(int number)
{
	__gcov_dump();
	sigaction(number, &earlier[number], NULL);
	raise(number);
}

static __attribute__((constructor)) void install(void)
{
	const struct sigaction action = {.sa_handler = dump};

	sigaction(SIGSEGV, &action, &earlier[SIGSEGV]);
	sigaction(SIGABRT, &action, &earlier[SIGABRT]);
}
