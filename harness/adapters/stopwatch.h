/* The CPU time of the calling thread, less what it costs to ask the kernel for that. */
#pragma once

#include <stdint.h>
#include <time.h>

struct stopwatch {
	uint64_t start, cost;
};

static inline uint64_t thread_nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline struct stopwatch stopwatch_start(void)
{
	thread_nanoseconds(); /* the first call is the slowest */
	const uint64_t before = thread_nanoseconds(), start = thread_nanoseconds();

	return (struct stopwatch){start, start - before};
}

/* In nanoseconds. Never 0, which the protocol takes for "not known". */
static inline uint64_t stopwatch_read(struct stopwatch watch)
{
	const uint64_t elapsed = thread_nanoseconds() - watch.start;

	return elapsed > watch.cost ? elapsed - watch.cost : 1;
}
