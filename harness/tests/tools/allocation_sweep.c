/*
 * `allocation_sweep RECORDING` uses every part of libframecheck, failing the first allocation, then
 * the second and so on, libelf's and libc's among them. It prints the number of runs.
 */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/tests/library_samples.h"

static atomic_long calls, live_blocks, fail_at = -1;
static bool keep_failing;
static struct replay replay;
static pid_t child;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void __libc_free(void *ptr);
/* NOLINTEND(bugprone-reserved-identifier) */

static bool must_fail(void)
{
	const long call = calls++;

	if (fail_at < 0 || call < fail_at || (call > fail_at && !keep_failing))
		return false;
	errno = ENOMEM;
	return true;
}

static void *counted(void *block)
{
	live_blocks += block != NULL;
	return block;
}

#pragma GCC visibility push(default)
void *malloc(size_t size)
{
	return must_fail() ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
	return must_fail() ? NULL : counted(__libc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
	if (!ptr)
		return malloc(size);
	return must_fail() ? NULL : __libc_realloc(ptr, size);
}

void free(void *ptr)
{
	live_blocks -= ptr != NULL;
	__libc_free(ptr);
}
#pragma GCC visibility pop

static void require(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "allocation %ld%s: %s\n", (long)fail_at, keep_failing ? " on" : "", what);
	exit(1);
}

static bool succeeded(enum fc_status status)
{
	require(status == FC_OK || status == FC_ERROR_MEMORY, fc_status_string(status));
	return status == FC_OK;
}

/* Each call must fail cleanly or be right. True if none failed. */
static bool use(struct fc_tracker *tracker, struct fc_trace *trace)
{
	const struct replayed *deep = replay_deepest(&replay);
	bool all = succeeded(fc_tracker_set(tracker, FC_ATTR_REGS_MAPPING, &(int){1}, sizeof(int)));

	if (succeeded(replay_map(&replay, tracker, 1)) &&
	    succeeded(fc_process_unmap(tracker, 1, 1, 2)) &&
	    succeeded(fc_process_fork(tracker, 1, REPLAY_PID)) &&
	    succeeded(fc_unwind_trace(tracker, &deep->sample, trace)))
		require(trace_is_true(trace, deep->truth), "wrong frames");
	else
		all = false;
	for (pid_t tid = 1; tid < 20; tid++)
		all &= succeeded(fc_thread_add(tracker, 1, tid, "name", 0));
	all &= succeeded(fc_process_read_threads(tracker, child, FC_THREAD_FOREIGN));
	if (succeeded(fc_live_trace(tracker, child, child, trace)))
		require(fc_trace_stop(trace) == FC_STOP_END_OF_STACK, "a short live stack");
	else
		all = false;
	require(fc_tracker_prune(tracker) == 0, "a living thread was dropped");
	return all;
}

static bool ignore_frame(UNUSED const struct fc_frame *frame, UNUSED void *arg)
{
	return true;
}

static void require_no_allocation_when_warm(struct fc_tracker *tracker, struct fc_trace *trace)
{
	const struct fc_sample *sample = &replay_deepest(&replay)->sample;

	fc_unwind_trace(tracker, sample, trace);
	const long before = calls;

	fc_unwind(tracker, sample, ignore_frame, NULL, NULL);
	fc_unwind_trace(tracker, sample, trace);
	require(calls == before, "a warm unwind allocates");
}

/* False once there are too few allocations for the one at POINT to fail. */
static bool run(long point)
{
	calls = 0;
	fail_at = point;
	struct fc_tracker *tracker = fc_tracker_create();
	struct fc_trace *trace = fc_trace_create();

	if (tracker && trace)
		use(tracker, trace);
	const bool reached = calls > point;

	fail_at = LONG_MAX;
	if (tracker && trace) {
		require(use(tracker, trace), "no recovery");
		require_no_allocation_when_warm(tracker, trace);
	}
	fc_trace_destroy(trace);
	fc_tracker_destroy(tracker);
	return reached;
}

int main(int argc, char **argv)
{
	long runs = 0;

	require(argc == 2, "usage: allocation_sweep RECORDING");
	replay = replay_load(argv[1], LAYOUT_FULL);
	child = fork();
	require(child >= 0, "cannot fork");
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		raise(SIGSTOP);
		_exit(0);
	}
	waitpid(child, NULL, WUNTRACED);
	run(LONG_MAX); /* libc keeps some blocks for good */
	const long baseline = live_blocks;

	for (int pass = 0; pass < 2; pass++, keep_failing = true) {
		for (long point = 0; run(point); point++, runs++) {
			fail_at = point;
			require(live_blocks <= baseline, "a leak");
		}
	}
	fail_at = -1;
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	printf("%ld\n", runs);
	return 0;
}
