/* Many threads on one tracker. `make check-threads` runs this under ThreadSanitizer. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "harness/tests/library_samples.h"
#include "harness/tests/unit/unit.h"

enum {
	ROUNDS = 300,
	THREADS_PER_JOB = 3,
	CHURNED_PID = 77,
	NESTING = 70, /* more unwinds at once than a tracker has workspaces */
};

static struct replay replay;
static const struct replayed *deep;
static struct fc_tracker *tracker;
static atomic_uint faults;

static void unwind_steady(unsigned round, struct fc_trace *trace)
{
	fc_unwind_trace(tracker, &replay.samples[round % replay.count].sample, trace);
	fc_unwind_trace(tracker, &deep->sample, trace);
	faults += !trace_is_true(trace, deep->truth);
}

/* Whatever part of the mappings it meets, a stack that is said to be whole must be right. */
static void unwind_churned(UNUSED unsigned round, struct fc_trace *trace)
{
	struct fc_sample sample = deep->sample;

	sample.pid = CHURNED_PID;
	faults += fc_unwind_trace(tracker, &sample, trace) != FC_OK;
	faults +=
		fc_trace_stop(trace) == FC_STOP_END_OF_STACK && !trace_is_true(trace, deep->truth);
}

static void change_mappings(unsigned round, UNUSED struct fc_trace *trace)
{
	if (round % 4 == 0)
		fc_process_remove(tracker, CHURNED_PID);
	else if (round % 4 == 1)
		faults += replay_map(&replay, tracker, CHURNED_PID) != FC_OK;
	else if (round % 4 == 2)
		faults += fc_process_unmap(tracker, CHURNED_PID, 0, UINT64_MAX) != FC_OK;
	else
		faults += fc_process_fork(tracker, REPLAY_PID, CHURNED_PID) != FC_OK;
}

static void change_settings(unsigned round, UNUSED struct fc_trace *trace)
{
	const uint64_t size = 16384 << round % 2;
	const int mapping[] = {1, 2, 3};

	faults += fc_tracker_set(tracker, FC_ATTR_CACHE_SIZE, &size, sizeof(size)) != FC_OK;
	fc_tracker_set(tracker, FC_ATTR_REGS_MAPPING, mapping, round % 4 * sizeof(int));
}

static void change_threads(unsigned round, UNUSED struct fc_trace *trace)
{
	const pid_t tid = (pid_t)(100 + round % 20);
	pid_t tids[4];

	fc_thread_add(tracker, CHURNED_PID, tid, "one", 0);
	fc_thread_set_name(tracker, tid + 1, "other");
	fc_thread_get(tracker, tid + 1, &(struct fc_thread){.size = sizeof(struct fc_thread)});
	fc_process_threads(tracker, CHURNED_PID, tids, ARRAY_LEN(tids));
	fc_thread_remove(tracker, tid + 2);
	if (round % 50 == 0) {
		faults += fc_process_read_threads(tracker, getpid(), FC_THREAD_FOREIGN) != FC_OK;
		faults += fc_process_read_maps(tracker, getpid()) != FC_OK;
		fc_tracker_prune(tracker);
	}
}

static struct job {
	void (*run)(unsigned round, struct fc_trace *trace);
} jobs[] = {
	{unwind_steady}, {unwind_churned}, {change_mappings}, {change_settings}, {change_threads}};

static void *work(void *job)
{
	struct fc_trace *trace = fc_trace_create();

	for (unsigned round = 0; round < ROUNDS; round++) {
		((struct job *)job)->run(round, trace);
		usleep(1); /* so that the threads interleave even on one processor */
	}
	fc_trace_destroy(trace);
	return NULL;
}

TEST(threads_unwind_while_others_change_the_tracker)
{
	pthread_t threads[THREADS_PER_JOB * ARRAY_LEN(jobs)];

	for (size_t i = 0; i < ARRAY_LEN(threads); i++)
		assert_int_equal(
			pthread_create(&threads[i], NULL, work, &jobs[i % ARRAY_LEN(jobs)]), 0);
	for (size_t i = 0; i < ARRAY_LEN(threads); i++)
		pthread_join(threads[i], NULL);
	assert_int_equal(faults, 0);
}

static bool nest(const struct fc_frame *frame, void *arg)
{
	unsigned *depth = arg;
	enum fc_stop stop;

	if (fc_frame_method(frame) != FC_METHOD_REGISTERS)
		return true;
	if (++*depth > NESTING) {
		fc_process_remove(tracker, REPLAY_PID);
		return true;
	}
	assert_int_equal(fc_unwind(tracker, &deep->sample, nest, depth, &stop), FC_OK);
	assert_int_equal(stop, FC_STOP_END_OF_STACK);
	return true;
}

TEST(a_callback_may_unwind_and_may_remove_its_own_process)
{
	unsigned depth = 0;

	fc_unwind(tracker, &deep->sample, nest, &depth, NULL);
	assert_int_equal(depth, NESTING + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_unwind_while_others_change_the_tracker),
		cmocka_unit_test(a_callback_may_unwind_and_may_remove_its_own_process),
	};

	replay = replay_load("corpus/aarch64/recursion-debug.fcr", LAYOUT_FULL);
	deep = replay_deepest(&replay);
	tracker = fc_tracker_create();
	replay_map(&replay, tracker, REPLAY_PID);
	const int failed = cmocka_run_group_tests(tests, NULL, NULL);

	fc_tracker_destroy(tracker);
	replay_deinit(&replay);
	return failed;
}
