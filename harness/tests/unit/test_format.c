/* The recording format, from the encoder through a file to the reader. */
#include <glib/gstdio.h>

#include "harness/base/outfile.h"
#include "harness/format/reader.h"
#include "harness/format/writer.h"
#include "harness/tests/unit/unit.h"

static char path[4096];
static struct fc_error err;

/* One byte at a time, as the plugin's ring may split a record anywhere. */
static void feed(void *writer, const uint8_t *record, size_t size)
{
	for (size_t i = 0; i < size; i++)
		assert_true(writer_feed(writer, record + i, 1, &err));
}

/* Sample N has N % 3 outer frames, N + 8 bytes of stack, and register 5 known only if N is odd. */
static void write_recording(void)
{
	AUTO(writer) writer = writer_create(path, arches[0], 0xff00, false, &err);
	struct encoder *encoder = encoder_create(feed, writer);
	struct encoder_frame frames[2] = {{.regs = {REGSET_PC_SP, {0x111, 0x9000}}},
					  {.regs = {REGSET_PC_SP, {0x222, 0x8ff0}}}};
	uint8_t stack[32];

	for (size_t n = 0; n < 10; n++) {
		struct regs regs = {REGSET_PC_SP, {UINT64_MAX - n, 0x8ff8 - n}};

		if (n % 2)
			regs_set(&regs, 5, 0);
		memset(stack, (int)n, sizeof(stack));
		encoder_sample(encoder, &(struct encoder_sample){
						1,
						TRUTH_KNOWN,
						&regs,
						(struct encoder_frame *[]){&frames[0], &frames[1]},
						n % 3,
						{{0x8ff8 - n, n + 8, stack}},
						1});
		if (n == 5)
			encoder_amend_samples(encoder, 1, 3, TRUTH_LOST);
		if (n == 6)
			encoder_amend_samples(encoder, 1, 5, TRUTH_SWITCHING);
	}
	encoder_amend_frame(encoder, frames[1].id, regset_of(7));
	encoder_destroy(encoder);
	writer_property(writer, "flags", "-O2");
	assert_true(writer_finish(writer, 99, &err));
}

TEST(samples_come_back_with_later_amendments_applied)
{
	write_recording();
	AUTO(reader) reader = reader_open(path, &err);

	assert_string_equal(summary_property(reader_summary(reader), "flags"), "-O2");
	assert_int_equal(reader_summary(reader)->instruction_count, 99);
	for (size_t n = 0; n < 10; n++) {
		AUTO(sample) sample = reader_seek(reader, n, &err);
		const struct cursor stack = sample_memory(sample, 0x8ff8 - n, false);

		assert_int_equal(sample->truth, n == 3 || n == 4   ? TRUTH_LOST
						: n == 5 || n == 6 ? TRUTH_SWITCHING
								   : TRUTH_KNOWN);
		assert_int_equal(sample->sampled.regs.value[REG_PC], UINT64_MAX - n);
		assert_int_equal(regset_has(sample->sampled.regs.known, 5), n % 2);
		assert_int_equal(sample->frame_count, n % 3 + 1);
		assert_true(stack.left == n + 8 && stack.at[0] == n && stack.at[n + 7] == n);
		if (n % 3)
			assert_int_equal(regset_has(sample->frames[1]->violated, 7), n % 3 == 2);
	}
	assert_null(reader_seek(reader, 10, &err));
}

static bool reads_whole(const char *bytes, size_t size)
{
	assert_true(outfile_save(path, bytes, size, &err));
	AUTO(reader) reader = reader_open(path, &err);
	AUTO(sample) sample = reader ? reader_seek(reader, 9, &err) : NULL;

	return sample;
}

TEST(every_truncation_and_every_inverted_byte_is_noticed)
{
	g_autofree char *bytes = NULL;
	gsize size;

	write_recording();
	assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	for (size_t i = 0; i < size; i++) {
		assert_false(reads_whole(bytes, i));
		bytes[i] = (char)~bytes[i];
		assert_false(reads_whole(bytes, size));
		bytes[i] = (char)~bytes[i];
	}
	assert_true(reads_whole(bytes, size));
}

TEST(an_unfinished_recording_leaves_the_old_file)
{
	write_recording();
	writer_destroy(writer_create(path, arches[0], 0, false, &err));
	AUTO(reader) reader = reader_open(path, &err);

	assert_int_equal(reader_summary(reader)->sample_count, 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_come_back_with_later_amendments_applied),
		cmocka_unit_test(every_truncation_and_every_inverted_byte_is_noticed),
		cmocka_unit_test(an_unfinished_recording_leaves_the_old_file),
	};
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);

	g_snprintf(path, sizeof(path), "%s/test.fcr", folder);
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	return g_remove(path) || g_rmdir(folder) || failed;
}
