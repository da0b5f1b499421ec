/* libframecheck's public API, on recorded samples. That frames are right is for `check` to say. */
#include <errno.h>
#include <malloc.h>

#include "harness/tests/library_samples.h"
#include "harness/tests/unit/unit.h"

enum {
	OTHER_PID = 77,
	HEAP_SLACK = 32768,   /* for malloc's own caches; far less than one block a process */
	NO_SUCH_PID = 1 << 23 /* above PID_MAX_LIMIT */
};

static struct replay replay;
static const struct replayed *deep;
static struct fc_tracker *tracker;
static struct fc_trace *trace;

static int set_up(UNUSED void **state)
{
	tracker = fc_tracker_create();
	trace = fc_trace_create();
	return replay_map(&replay, tracker, REPLAY_PID);
}

static int tear_down(UNUSED void **state)
{
	fc_tracker_destroy(tracker);
	fc_trace_destroy(trace);
	return 0;
}

static enum fc_status set(enum fc_attribute key, uint64_t value)
{
	return fc_tracker_set(tracker, key, &value, sizeof(value));
}

static enum fc_stop stop_of(struct fc_sample sample)
{
	assert_int_equal(fc_unwind_trace(tracker, &sample, trace), FC_OK);
	return fc_trace_stop(trace);
}

static void assert_whole(struct fc_sample sample)
{
	assert_int_equal(stop_of(sample), FC_STOP_END_OF_STACK);
	assert_true(trace_is_true(trace, deep->truth));
}

static struct fc_sample in_process(pid_t pid)
{
	struct fc_sample sample = deep->sample;

	sample.pid = pid;
	return sample;
}

/* The module of a frame at PC. */
static const struct fc_module *module_at(pid_t pid, uint64_t pc)
{
	stop_of((struct fc_sample){sizeof(struct fc_sample), "riscv64", pid, .regs = &pc,
				   .n_regs = 1, .regs_mapping = &(int){FC_DWARF_PC},
				   .n_regs_mapping = 1});
	return fc_frame_module(fc_trace_frame(trace, 0));
}

static void map_name(const char *name, uint64_t start, uint64_t end)
{
	const struct fc_mapping mapping = {sizeof(mapping), name, start, end};

	assert_int_equal(fc_process_map(tracker, OTHER_PID, &mapping), FC_OK);
}

static struct fc_thread thread_of(pid_t tid)
{
	struct fc_thread thread = {.size = sizeof(thread)};

	fc_thread_get(tracker, tid, &thread);
	return thread;
}

TEST(attributes_are_checked_and_read_back)
{
	const int mapping[] = {3, 1 << 30, FC_DWARF_NONE};
	int copy[3];
	uint64_t value = 0;
	size_t size = sizeof(value);

	assert_int_equal(set(0, 1), FC_ERROR_UNSUPPORTED);
	assert_int_equal(set(-1, 1), FC_ERROR_UNSUPPORTED);
	assert_int_equal(fc_tracker_get(tracker, -1, &value, &size), FC_ERROR_UNSUPPORTED);
	assert_int_equal(set(999, 1), FC_ERROR_UNSUPPORTED);
	assert_int_equal(fc_tracker_get(tracker, 999, &value, &size), FC_ERROR_UNSUPPORTED);
	assert_int_equal(set(FC_ATTR_FALLBACKS, 1 << 20), FC_ERROR_UNSUPPORTED);
	assert_int_equal(set(FC_ATTR_CACHE_SIZE, 1), FC_ERROR_ARGUMENT);
	assert_int_equal(fc_tracker_set(tracker, FC_ATTR_FRAME_LIMIT, &value, 4),
			 FC_ERROR_ARGUMENT);
	assert_int_equal(fc_tracker_get(tracker, FC_ATTR_FRAME_LIMIT, &value, &size), FC_OK);
	assert_int_equal(value, 1024);
	fc_tracker_set(tracker, FC_ATTR_REGS_MAPPING, mapping, sizeof(mapping));
	assert_int_equal(fc_tracker_get(tracker, FC_ATTR_REGS_MAPPING, copy, &size),
			 FC_ERROR_ARGUMENT);
	assert_int_equal(size, sizeof(mapping));
	assert_int_equal(fc_tracker_get(tracker, FC_ATTR_REGS_MAPPING, copy, &size), FC_OK);
	assert_memory_equal(copy, mapping, sizeof(mapping));
}

static size_t known_in_caller(uint64_t tables, const struct replayed *sample)
{
	assert_int_equal(set(FC_ATTR_TABLES, tables), FC_OK);
	stop_of(sample->sample);
	return fc_trace_count(trace) > 1 ? fc_frame_known_regs(fc_trace_frame(trace, 1), NULL, 0)
					 : 0;
}

TEST(the_order_of_tables_decides_what_is_known_and_may_change)
{
	struct replay both = replay_load("corpus/x86_64/alloca-pie.sframe3.fcr", LAYOUT_FULL);
	const struct replayed *sample = replay_deepest(&both);

	fc_process_remove(tracker, REPLAY_PID);
	assert_int_equal(replay_map(&both, tracker, REPLAY_PID), FC_OK);
	assert_int_equal(
		known_in_caller(FC_TABLES(FC_TABLE_EH_FRAME, FC_TABLE_SFRAME, 0, 0), sample), 8);
	assert_int_equal(
		known_in_caller(FC_TABLES(FC_TABLE_SFRAME, FC_TABLE_EH_FRAME, 0, 0), sample), 3);
	assert_int_equal(fc_trace_stop(trace), FC_STOP_END_OF_STACK);
	assert_int_equal(known_in_caller(FC_TABLE_DEBUG_FRAME, sample), 0);
	assert_int_equal(set(FC_ATTR_TABLES, 0), FC_ERROR_ARGUMENT);
	assert_int_equal(set(FC_ATTR_TABLES, FC_TABLES(0, FC_TABLE_SFRAME, 0, 0)),
			 FC_ERROR_ARGUMENT);
	assert_int_equal(set(FC_ATTR_TABLES, FC_TABLES(FC_TABLE_SFRAME, FC_TABLE_SFRAME, 0, 0)),
			 FC_ERROR_ARGUMENT);
	assert_int_equal(set(FC_ATTR_TABLES, FC_TABLE_SFRAME + 1), FC_ERROR_UNSUPPORTED);
	replay_deinit(&both);
}

TEST(a_later_struct_is_taken_only_while_its_new_fields_are_zero)
{
	struct {
		struct fc_sample sample;
		uint64_t added;
	} later = {deep->sample, 0};

	later.sample.size = sizeof(later);
	assert_int_equal(fc_unwind_trace(tracker, &later.sample, trace), FC_OK);
	later.added = 1;
	assert_int_equal(fc_unwind_trace(tracker, &later.sample, trace), FC_ERROR_UNSUPPORTED);
	assert_int_equal(fc_trace_count(trace), 0);
	later.sample.size = 0;
	assert_int_equal(fc_unwind_trace(tracker, &later.sample, trace), FC_ERROR_ARGUMENT);
}

TEST(the_order_of_registers_comes_from_the_sample_or_the_tracker)
{
	struct fc_sample bare = deep->sample;

	bare.regs_mapping = NULL;
	bare.n_regs_mapping = 0;
	assert_int_equal(fc_unwind_trace(tracker, &bare, trace), FC_ERROR_ARGUMENT);
	set(FC_ATTR_PERF_MASK, deep->perf_mask);
	assert_whole(bare);
	fc_tracker_set(tracker, FC_ATTR_REGS_MAPPING, &(int){FC_DWARF_NONE}, sizeof(int));
	assert_int_equal(stop_of(bare), FC_STOP_REGISTER_MISSING);
	assert_whole(deep->sample);
	fc_tracker_set(tracker, FC_ATTR_REGS_MAPPING, deep->sample.regs_mapping,
		       deep->sample.n_regs_mapping * sizeof(int));
	set(FC_ATTR_PERF_MASK, 1);
	assert_whole(bare);
	bare.perf_abi = 2;
	assert_int_equal(stop_of(bare), FC_STOP_REGISTER_MISSING);
	bare.perf_mask = deep->perf_mask;
	assert_whole(bare);
	bare.perf_abi = 1;
	assert_int_equal(fc_unwind_trace(tracker, &bare, trace), FC_ERROR_ARCH);
}

TEST(the_preferred_perf_mask_leaves_out_what_cfi_cannot_name)
{
	assert_int_equal(fc_arch_perf_mask("x86_64"), 0xff01ff);
	assert_int_equal(fc_arch_perf_mask("aarch64"), 0x1ffffffff);
	assert_int_equal(fc_arch_perf_mask("vax"), 0);
}

TEST(the_target_comes_from_the_modules_and_the_pid_from_the_tid)
{
	struct fc_sample sample = in_process(0);

	sample.arch = NULL;
	sample.tid = OTHER_PID;
	assert_int_equal(fc_unwind_trace(tracker, &sample, trace), FC_ERROR_NOT_FOUND);
	map_name("no file", 0x1000, 0x2000);
	fc_thread_add(tracker, OTHER_PID, OTHER_PID, NULL, 0);
	assert_int_equal(fc_unwind_trace(tracker, &sample, trace), FC_ERROR_ARCH);
	fc_thread_add(tracker, REPLAY_PID, OTHER_PID, NULL, 0);
	assert_whole(sample);
	assert_string_equal(fc_frame_arch(fc_trace_frame(trace, 0)), "s390x");
}

TEST(a_walk_says_why_it_is_short)
{
	struct fc_sample cut = deep->sample;

	cut.stack_size /= 4;
	assert_int_equal(stop_of(cut), FC_STOP_STACK_CUT);
	assert_int_equal(stop_of(in_process(OTHER_PID)), FC_STOP_NO_CFI);
	set(FC_ATTR_FRAME_LIMIT, deep->truth->frame_count);
	assert_whole(deep->sample);
	set(FC_ATTR_FRAME_LIMIT, 2);
	assert_int_equal(stop_of(deep->sample), FC_STOP_FRAME_LIMIT);
	assert_int_equal(fc_trace_count(trace), 2);
}

TEST(a_trace_outlives_its_sample_and_its_tracker)
{
	struct fc_sample sample = deep->sample;
	int known[MAX_REGS];
	uint64_t value;

	sample.stack = g_memdup2(sample.stack, sample.stack_size);
	assert_whole(sample);
	g_free((void *)sample.stack);
	fc_tracker_destroy(g_steal_pointer(&tracker));
	assert_true(trace_is_true(trace, deep->truth));
	const struct fc_frame *frame = fc_trace_frame(trace, 1);

	assert_string_equal(fc_module_name(fc_frame_module(frame)),
			    space_find(replay.space, fc_frame_lookup_pc(frame))->name);
	assert_int_equal(fc_frame_method(frame), FC_METHOD_CFI);
	assert_false(fc_frame_interrupted(frame));
	assert_false(fc_frame_reg(frame, 2, &value));
	assert_in_range(fc_frame_known_regs(frame, known, MAX_REGS), 10, MAX_REGS);
	assert_true(fc_frame_reg(frame, known[2], &value));
}

TEST(a_cache_that_overflows_changes_no_frame)
{
	struct fc_tracker *roomy = fc_tracker_create();
	struct fc_trace *expected = fc_trace_create();

	replay_map(&replay, roomy, REPLAY_PID);
	set(FC_ATTR_CACHE_SIZE, 16384);
	/* Each pc, the last register in this order, needs a plan of its own. */
	for (uint64_t shift = 0; shift < 2000; shift += 2) {
		struct fc_sample sample = deep->sample;
		g_autofree uint64_t *regs = g_memdup2(sample.regs, sample.n_regs * sizeof(*regs));

		regs[sample.n_regs - 1] += shift - 1000;
		sample.regs = regs;
		fc_unwind_trace(roomy, &sample, expected);
		assert_int_equal(stop_of(sample), fc_trace_stop(expected));
		assert_int_equal(fc_trace_count(trace), fc_trace_count(expected));
		assert_whole(deep->sample);
	}
	fc_trace_destroy(expected);
	fc_tracker_destroy(roomy);
}

TEST(mappings_split_and_replace_as_mmap_does)
{
	map_name("outer", 0x1000, 0x9000);
	map_name("inner", 0x3000, 0x4000);
	fc_process_unmap(tracker, OTHER_PID, 0x6000, 0x7000);
	assert_string_equal(fc_module_name(module_at(OTHER_PID, 0x2fff)), "outer");
	assert_string_equal(fc_module_name(module_at(OTHER_PID, 0x3000)), "inner");
	assert_string_equal(fc_module_name(module_at(OTHER_PID, 0x4000)), "outer");
	assert_null(module_at(OTHER_PID, 0x6000));
	assert_int_equal(fc_module_bias(module_at(OTHER_PID, 0x7000)), 0x1000);
	map_name("all", 0x2000, 0xa000);
	assert_string_equal(fc_module_name(module_at(OTHER_PID, 0x3000)), "all");
	assert_string_equal(fc_module_name(module_at(OTHER_PID, 0x1000)), "outer");
}

TEST(a_file_that_cannot_be_used_still_hides_the_old_one)
{
	struct fc_mapping mapping = {sizeof(mapping), .end = UINT64_MAX, .path = "corpus/none"};

	assert_whole(deep->sample);
	assert_int_equal(fc_process_map(tracker, REPLAY_PID, &mapping), FC_ERROR_SYSTEM);
	assert_int_equal(errno, ENOENT);
	assert_int_equal(stop_of(deep->sample), FC_STOP_NO_CFI);
	mapping.path = "Makefile";
	assert_int_equal(fc_process_map(tracker, REPLAY_PID, &mapping), FC_ERROR_FORMAT);
	mapping.path = "corpus";
	assert_int_equal(fc_process_map(tracker, REPLAY_PID, &mapping), FC_ERROR_FORMAT);
	mapping.end = 0;
	assert_int_equal(fc_process_map(tracker, REPLAY_PID, &mapping), FC_ERROR_ARGUMENT);
}

TEST(a_fork_has_mappings_of_its_own_and_a_reused_pid_has_none)
{
	fc_thread_add(tracker, OTHER_PID, OTHER_PID, "earlier", 0);
	assert_int_equal(fc_process_fork(tracker, REPLAY_PID, OTHER_PID), FC_OK);
	assert_int_equal(fc_process_threads(tracker, OTHER_PID, NULL, 0), 0);
	fc_process_unmap(tracker, REPLAY_PID, 0, UINT64_MAX);
	assert_int_equal(stop_of(deep->sample), FC_STOP_NO_CFI);
	assert_whole(in_process(OTHER_PID));
	fc_process_remove(tracker, OTHER_PID);
	assert_int_equal(stop_of(in_process(OTHER_PID)), FC_STOP_NO_CFI);
}

TEST(any_order_of_changes_leaves_what_a_table_of_pages_has)
{
	enum {
		PAGES = 200
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int owners[2][PAGES] = {0}; /* of a process, and of its latest fork */

	for (int turn = 1; turn < 1000; turn++) {
		const int start = g_rand_int_range(random, 0, PAGES);
		const int end = start + g_rand_int_range(random, 1, turn % 50 ? 5 : 80);
		g_autofree char *name = g_strdup_printf("%d", turn);

		if (turn % 4)
			map_name(name, start, end);
		else
			fc_process_unmap(tracker, OTHER_PID, start, end);
		for (int page = start; page < MIN(end, PAGES); page++)
			owners[0][page] = turn % 4 ? turn : 0;
		if (turn % 7 == 0) {
			fc_process_fork(tracker, OTHER_PID, OTHER_PID + 1);
			memcpy(owners[1], owners[0], sizeof(owners[0]));
		}
		for (int at = 0; turn % 10 == 0 && at < 2 * PAGES; at++) {
			const struct fc_module *module =
				module_at(OTHER_PID + at / PAGES, at % PAGES);

			assert_int_equal(module ? strtol(fc_module_name(module), NULL, 10) : 0,
					 owners[at / PAGES][at % PAGES]);
		}
	}
}

TEST(threads_are_found_by_tid_and_by_pid)
{
	pid_t tids[2];

	for (pid_t tid = 10; tid < 13; tid++)
		assert_int_equal(fc_thread_add(tracker, 10, tid, "worker", 0), FC_OK);
	assert_int_equal(fc_thread_set_name(tracker, 12, "renamed"), FC_OK);
	assert_int_equal(fc_thread_set_name(tracker, 13, "nobody"), FC_ERROR_NOT_FOUND);
	assert_int_equal(fc_thread_add(tracker, 10, 13, NULL, 2), FC_ERROR_UNSUPPORTED);
	assert_string_equal(thread_of(12).name, "renamed");
	assert_int_equal(fc_process_threads(tracker, 10, tids, 2), 3);
	assert_int_equal(tids[1], 11);
	fc_thread_add(tracker, 20, 12, NULL, 0);
	assert_int_equal(thread_of(12).pid, 20);
	assert_string_equal(thread_of(12).name, "");
	fc_thread_remove(tracker, 11);
	fc_thread_remove(tracker, 11);
	assert_int_equal(fc_process_threads(tracker, 10, NULL, 0), 1);
	assert_int_equal(fc_tracker_prune(tracker), 0);
}

static size_t heap_in_use(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

/* Every other process never reports its end, and so must be found to be gone. */
TEST(ten_thousand_processes_of_ten_threads_leave_memory_flat)
{
	size_t early = 0;

	for (pid_t n = 0; n < 10000; n++) {
		const pid_t pid = NO_SUCH_PID + 10 * n;

		fc_process_fork(tracker, REPLAY_PID, pid);
		for (pid_t tid = pid; tid < pid + 10; tid++)
			fc_thread_add(tracker, pid, tid, "brief", n % 2 ? FC_THREAD_FOREIGN : 0);
		stop_of(in_process(pid));
		if (n % 2 == 0)
			fc_process_remove(tracker, pid);
		if (n < 1000)
			early = MAX(early, heap_in_use());
		else if (n % 100 == 0)
			assert_in_range(heap_in_use(), 0, early + HEAP_SLACK);
	}
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		CASE(attributes_are_checked_and_read_back),
		CASE(the_order_of_tables_decides_what_is_known_and_may_change),
		CASE(a_later_struct_is_taken_only_while_its_new_fields_are_zero),
		CASE(the_order_of_registers_comes_from_the_sample_or_the_tracker),
		CASE(the_preferred_perf_mask_leaves_out_what_cfi_cannot_name),
		CASE(the_target_comes_from_the_modules_and_the_pid_from_the_tid),
		CASE(a_walk_says_why_it_is_short),
		CASE(a_trace_outlives_its_sample_and_its_tracker),
		CASE(a_cache_that_overflows_changes_no_frame),
		CASE(mappings_split_and_replace_as_mmap_does),
		CASE(a_file_that_cannot_be_used_still_hides_the_old_one),
		CASE(a_fork_has_mappings_of_its_own_and_a_reused_pid_has_none),
		CASE(any_order_of_changes_leaves_what_a_table_of_pages_has),
		CASE(threads_are_found_by_tid_and_by_pid),
		CASE(ten_thousand_processes_of_ten_threads_leave_memory_flat),
	};

	replay = replay_load("corpus/s390x/recursion-shared.fcr", LAYOUT_PERF);
	deep = replay_deepest(&replay);
	const int failed = cmocka_run_group_tests(tests, NULL, NULL);

	replay_deinit(&replay);
	return failed;
}
