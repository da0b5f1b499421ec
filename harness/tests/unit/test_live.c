/* Snapshots of live threads, in children that the tests start. */
#include <errno.h>
#include <glib.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/tests/unit/unit.h"
#include "harness/unwind/framecheck.h"

enum {
	PATIENCE_MS = 60000,
	SIGNAL_COUNT = 2000
};

#define EVENTUALLY(condition)                                 \
	for (unsigned waited = 0; !(condition); usleep(1000)) \
	assert_true(waited++ < PATIENCE_MS)

static struct {
	atomic_uint ticks, signals;
	atomic_bool release;
	atomic_char state_when_held;
} * shared;
static struct fc_tracker *tracker;
static struct fc_trace *trace;
static pid_t target;
static void (*while_held)(void);

/* The library calls this while it holds a thread, so a test can act at that very moment. */
ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
			 const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
	if (while_held)
		while_held();
	return syscall(SYS_process_vm_readv, pid, lvec, liovcnt, rvec, riovcnt, flags);
}

static char state_of(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid), *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')')[2] : '?';
}

static void count_signal(UNUSED int number)
{
	shared->signals++;
}

static void tick(void)
{
	for (;; usleep(200))
		shared->ticks++;
}

static void start(void (*body)(void))
{
	target = fork();
	assert_true(target >= 0);
	if (target == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		prctl(PR_SET_NAME, "a) Z (\nb");
		signal(SIGRTMIN, count_signal);
		body();
		_exit(0);
	}
	EVENTUALLY(shared->ticks > 0);
}

static void assert_target_runs(void)
{
	const unsigned before = shared->ticks;

	EVENTUALLY(shared->ticks > before + 2);
}

static int set_up(UNUSED void **state)
{
	const uint64_t patience = PATIENCE_MS;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	tracker = fc_tracker_create();
	trace = fc_trace_create();
	while_held = NULL;
	return fc_tracker_set(tracker, FC_ATTR_LIVE_TIMEOUT_MS, &patience, sizeof(patience));
}

static int tear_down(UNUSED void **state)
{
	shared->release = true;
	if (target > 0 && kill(target, SIGKILL) == 0)
		waitpid(target, NULL, 0);
	target = 0;
	fc_trace_destroy(trace);
	fc_tracker_destroy(tracker);
	return munmap(shared, sizeof(*shared));
}

TEST(a_snapshot_gives_the_whole_stack_and_the_thread_runs_on)
{
	start(tick);
	assert_int_equal(fc_live_trace(tracker, 0, target, trace), FC_OK);
	assert_int_equal(fc_trace_stop(trace), FC_STOP_END_OF_STACK);
	assert_true(fc_trace_count(trace) > 4);
	assert_target_runs();
	assert_int_equal(fc_live_trace(tracker, getpid(), target, trace), FC_ERROR_GONE);
	assert_int_equal(fc_live_trace(tracker, 0, getpid(), trace), FC_ERROR_SYSTEM);
	assert_int_equal(errno, EPERM);
}

static void kill_caller(void)
{
	shared->state_when_held = state_of(target);
	kill(getpid(), SIGKILL);
}

TEST(a_caller_that_is_killed_midway_leaves_the_target_running)
{
	int status;

	start(tick);
	const pid_t caller = fork();

	if (caller == 0) {
		while_held = kill_caller;
		_exit(fc_live_trace(tracker, target, target, trace));
	}
	assert_int_equal(waitpid(caller, &status, 0), caller);
	assert_true(WIFSIGNALED(status));
	assert_int_equal(shared->state_when_held, 't');
	assert_target_runs();
}

static void kill_target(void)
{
	kill(target, SIGKILL);
}

TEST(a_thread_that_dies_meanwhile_is_gone_and_is_not_reaped)
{
	struct fc_thread thread = {.size = sizeof(thread)};
	int status;

	start(tick);
	assert_int_equal(fc_process_read_threads(tracker, target, FC_THREAD_FOREIGN), FC_OK);
	assert_int_equal(fc_thread_get(tracker, target, &thread), FC_OK);
	assert_string_equal(thread.name, "a) Z (\nb");
	assert_int_equal(fc_tracker_prune(tracker), 0);
	while_held = kill_target;
	assert_int_equal(fc_live_trace(tracker, target, target, trace), FC_ERROR_GONE);
	assert_int_equal(fc_trace_count(trace), 0);
	EVENTUALLY(state_of(target) == 'Z');
	assert_int_equal(fc_live_trace(tracker, target, target, trace), FC_ERROR_GONE);
	assert_int_equal(fc_thread_get(tracker, target, &thread), FC_ERROR_NOT_FOUND);
	const pid_t dead = target;

	target = 0;
	assert_int_equal(waitpid(dead, &status, 0), dead);
	assert_int_equal(WTERMSIG(status), SIGKILL);
}

TEST(a_stopped_process_stays_stopped)
{
	start(tick);
	kill(target, SIGSTOP);
	waitpid(target, NULL, WUNTRACED);
	const unsigned before = shared->ticks;

	assert_int_equal(fc_live_trace(tracker, target, target, trace), FC_OK);
	EVENTUALLY(state_of(target) == 'T');
	assert_int_equal(shared->ticks, before);
	kill(target, SIGCONT);
	assert_target_runs();
}

static void signal_self(void)
{
	for (unsigned sent = 0; sent < SIGNAL_COUNT || !shared->release; sent++) {
		raise(SIGRTMIN);
		if (shared->signals != sent + 1)
			_exit(1);
		shared->ticks++;
	}
}

TEST(no_signal_is_lost)
{
	int status;

	start(signal_self);
	for (int i = 0; i < 50; i++)
		assert_int_equal(fc_live_trace(tracker, target, target, trace), FC_OK);
	shared->release = true;
	waitpid(target, &status, 0);
	target = 0;
	assert_int_equal(status, 0);
}

/* Until its child exits, the parent of a vfork is in a wait that ptrace cannot interrupt. */
static int hold_parent(UNUSED void *arg)
{
	for (shared->ticks++; !shared->release;)
		usleep(1000);
	return 0;
}

static void wait_then_tick(void)
{
	static char stack[1 << 16];

	clone(hold_parent, stack + sizeof(stack), CLONE_VFORK, NULL);
	tick();
}

TEST(a_thread_that_cannot_stop_times_out_and_is_not_left_to_stop_later)
{
	const uint64_t brief = 10;

	start(wait_then_tick);
	EVENTUALLY(state_of(target) == 'D');
	fc_tracker_set(tracker, FC_ATTR_LIVE_TIMEOUT_MS, &brief, sizeof(brief));
	assert_int_equal(fc_live_trace(tracker, target, target, trace), FC_ERROR_TIMEOUT);
	shared->release = true;
	assert_target_runs();
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		CASE(a_snapshot_gives_the_whole_stack_and_the_thread_runs_on),
		CASE(a_caller_that_is_killed_midway_leaves_the_target_running),
		CASE(a_thread_that_dies_meanwhile_is_gone_and_is_not_reaped),
		CASE(a_stopped_process_stays_stopped),
		CASE(no_signal_is_lost),
		CASE(a_thread_that_cannot_stop_times_out_and_is_not_left_to_stop_later),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
