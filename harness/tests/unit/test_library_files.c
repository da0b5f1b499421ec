/* What libframecheck makes of files that change under it, and of a JIT's many small ones. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <malloc.h>
#include <sys/stat.h>

#include "harness/tests/library_samples.h"
#include "harness/tests/unit/unit.h"
#include "harness/unwind/module.h"

enum {
	LARGE = 1 << 20, /* so that the library does not read it whole */
	CODE_AT = 0x1000,
};

static struct replay replay;
static const struct replayed *deep;
static const struct image *image; /* of the program that was recorded */
static struct fc_tracker *tracker;
static struct fc_trace *trace;
static char *folder, *paths[2];

static int set_up(UNUSED void **state)
{
	tracker = fc_tracker_create();
	trace = fc_trace_create();
	return 0;
}

static int tear_down(UNUSED void **state)
{
	fc_tracker_destroy(tracker);
	fc_trace_destroy(trace);
	g_unlink(paths[0]);
	g_unlink(paths[1]);
	return 0;
}

/* In place, as cp does. Zeroes follow, up to PADDED_SIZE. */
static void overwrite(const char *path, const void *bytes, size_t size, size_t padded_size)
{
	const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert_int_equal(write(fd, bytes, size), size);
	assert_int_equal(ftruncate(fd, (off_t)MAX(size, padded_size)), 0);
	close(fd);
}

static enum fc_status map_recorded(pid_t pid, const char *path)
{
	struct fc_mapping mapping = replay_mapping(&replay.space->mappings[0]);

	mapping.path = path;
	return fc_process_map(tracker, pid, &mapping);
}

static bool unwinds_whole(pid_t pid)
{
	struct fc_sample sample = deep->sample;

	sample.pid = pid;
	assert_int_equal(fc_unwind_trace(tracker, &sample, trace), FC_OK);
	return trace_is_true(trace, deep->truth);
}

static const struct fc_module *module_at(pid_t pid, uint64_t pc)
{
	const struct fc_sample sample = {
		sizeof(sample),	    "riscv64",	 pid,
		.regs = &pc,	    .n_regs = 1, .regs_mapping = &(int){FC_DWARF_PC},
		.n_regs_mapping = 1};

	assert_int_equal(fc_unwind_trace(tracker, &sample, trace), FC_OK);
	return fc_frame_module(fc_trace_frame(trace, 0));
}

TEST(a_file_that_is_cut_short_or_overwritten_keeps_its_tables)
{
	for (int i = 0; i < 4; i++) {
		overwrite(paths[0], image->bytes, image->size, i & 1 ? LARGE : 0);
		assert_int_equal(map_recorded(i + 1, paths[0]), FC_OK);
		overwrite(paths[0], "", 0, i & 2 ? LARGE : 0);
		assert_true(unwinds_whole(i + 1));
	}
}

TEST(a_file_that_is_replaced_with_the_same_size_and_time_is_read_again)
{
	g_autofree uint8_t *blank = g_memdup2(image->bytes, image->size);
	const struct cfi_section *table = &image->tables[TABLE_EH_FRAME];
	const struct timespec times[2] = {{1000}, {1000}};

	memset(blank + (table->bytes - image->bytes), 0, table->size);
	/* Within one tick of the file system's clock, and then across several. */
	for (int turn = 0; turn < 24; turn++) {
		overwrite(paths[0], turn % 2 ? blank : image->bytes, image->size,
			  turn & 2 ? LARGE : 0);
		assert_int_equal(utimensat(AT_FDCWD, paths[0], times, 0), 0);
		g_usleep(turn < 20 ? 0 : 30000);
		assert_int_equal(map_recorded(1, paths[0]), FC_OK);
		assert_int_equal(unwinds_whole(1), turn % 2 == 0);
	}
}

static enum fc_status map_copy(pid_t pid, const char *path, const struct fc_module *with_id_of)
{
	struct fc_mapping mapping = {sizeof(mapping), .start = CODE_AT, .end = 1 << 30,
				     .path = path};

	if (with_id_of)
		mapping.build_id = fc_module_build_id(with_id_of, &mapping.build_id_size);
	return fc_process_map(tracker, pid, &mapping);
}

/* Whether its first or its LAST code can be read. If so, it must be as in BYTES. */
static bool has_code(pid_t pid, const char *bytes, bool last)
{
	const struct image *own = module_at(pid, CODE_AT)->file->image;
	const GElf_Phdr *segment = image_mapped_segment(own, CODE_AT, 1 << 30, 0);
	const uint64_t skipped = last ? segment->p_filesz - 16 : 0;
	const struct cursor code = image_bytes_at(own, segment->p_vaddr + skipped);

	if (code.left)
		assert_memory_equal(code.at, bytes + segment->p_offset + skipped, code.left);
	return code.left;
}

TEST(copies_are_shared_by_build_id_and_each_may_be_overwritten)
{
	g_autofree char *bytes = NULL;
	size_t size;

	assert_true(g_file_get_contents("/proc/self/exe", &bytes, &size, NULL));
	for (pid_t pid = 1; pid <= 8; pid += 2) {
		const int spoiled = pid >> 1 & 1;
		const size_t spoiled_size = pid >> 2 ? size : 0;

		tear_down(NULL);
		set_up(NULL);
		for (int i = 0; i < 2; i++) {
			overwrite(paths[i], bytes, size, 0);
			assert_int_equal(map_copy(pid + i, paths[i], NULL), FC_OK);
		}
		const struct unwind_file *first = module_at(pid, CODE_AT)->file;

		assert_ptr_equal(module_at(pid + 1, CODE_AT)->file, first);
		fc_process_remove(tracker, pid + spoiled);
		overwrite(paths[spoiled], "", 0, spoiled_size);
		assert_true(has_code(pid + !spoiled, bytes, false));
		overwrite(paths[!spoiled], "", 0, spoiled_size);
		assert_true(has_code(pid + !spoiled, bytes, false));
		assert_false(has_code(pid + !spoiled, bytes, true));
	}
}

TEST(a_build_id_finds_a_file_that_is_gone_but_does_not_vouch_for_its_tables)
{
	g_autofree char *bytes = NULL;
	size_t size;

	assert_int_equal(map_copy(1, "/proc/self/exe", NULL), FC_OK);
	const struct fc_module *first = module_at(1, CODE_AT);
	const struct image *own = first->file->image;

	assert_int_equal(map_copy(2, "corpus/none", first), FC_OK);
	assert_ptr_equal(module_at(2, CODE_AT)->file, first->file);
	assert_int_equal(
		fc_process_map(tracker, 3,
			       &(struct fc_mapping){sizeof(struct fc_mapping), .end = 1 << 30,
						    .path = "/proc/self/exe", .build_id = "other",
						    .build_id_size = 5}),
		FC_ERROR_FORMAT);
	assert_true(g_file_get_contents("/proc/self/exe", &bytes, &size, NULL));
	char *table = memmem(bytes, size, own->tables[TABLE_EH_FRAME].bytes,
			     own->tables[TABLE_EH_FRAME].size);

	table[8] ^= 1;
	overwrite(paths[0], bytes, size, 0);
	assert_int_equal(map_copy(4, paths[0], first), FC_OK);
	assert_ptr_not_equal(module_at(4, CODE_AT)->file, first->file);
}

static size_t heap_in_use(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

TEST(unmapping_frees_the_files_even_after_an_unwind)
{
	enum {
		FILES = 1000
	};
	g_autofree char *bytes = g_memdup2(image->bytes, image->size);

	module_at(1, 0);
	const size_t before = heap_in_use();

	for (uint64_t i = 1; i <= FILES; i++) {
		const struct fc_mapping mapping = {sizeof(mapping), .start = i << 20,
						   .end = (i + 1) << 20, .bytes = bytes,
						   .bytes_size = image->size};

		g_snprintf(bytes + EI_PAD, EI_NIDENT - EI_PAD, "%d", (int)i); /* no two are alike */
		assert_int_equal(fc_process_map(tracker, 1, &mapping), FC_OK);
		assert_non_null(module_at(1, mapping.start));
	}
	const size_t each = (heap_in_use() - before) / FILES;

	fc_process_unmap(tracker, 1, 0, UINT64_MAX);
	assert_in_range(heap_in_use(), 0, before + 40 * each);
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		CASE(a_file_that_is_cut_short_or_overwritten_keeps_its_tables),
		CASE(a_file_that_is_replaced_with_the_same_size_and_time_is_read_again),
		CASE(copies_are_shared_by_build_id_and_each_may_be_overwritten),
		CASE(a_build_id_finds_a_file_that_is_gone_but_does_not_vouch_for_its_tables),
		CASE(unmapping_frees_the_files_even_after_an_unwind),
	};

	replay = replay_load("corpus/s390x/recursion-static.fcr", LAYOUT_PERF);
	deep = replay_deepest(&replay);
	image = replay.space->mappings[0].module->image;
	folder = g_dir_make_tmp(NULL, NULL);
	paths[0] = g_build_filename(folder, "a", NULL);
	paths[1] = g_build_filename(folder, "b", NULL);
	const int failed = cmocka_run_group_tests(tests, NULL, NULL);

	g_rmdir(folder);
	replay_deinit(&replay);
	return failed;
}
