/* Frames that the recorder was not sure of, and samples too large to copy, through a file. */
#include <glib/gstdio.h>

#include "harness/format/reader.h"
#include "harness/format/writer.h"
#include "harness/tests/unit/unit.h"

static char path[4096];
static struct fc_error err;

static void feed(void *writer, const uint8_t *record, size_t size)
{
	assert_true(writer_feed(writer, record, size, &err));
}

static int version_of_file(void)
{
	g_autofree char *bytes = NULL;

	assert_true(g_file_get_contents(path, &bytes, NULL, NULL));
	return bytes[FCR_MAGIC_SIZE];
}

/* The sample's truth and its outer frames' pcs, when the middle of frames 1, 2 and 3 has
 * CONJECTURE. */
static void assert_read_as(enum conjecture conjecture, enum conjecture_outcome outcome,
			   const char *expected)
{
	AUTO(writer) writer = writer_create(path, arches[0], 0, false, &err);
	struct encoder *encoder = encoder_create(feed, writer);
	struct encoder_frame outer = {.regs = {REGSET_PC_SP, {1, 0x300}}},
			     middle = {.regs = {REGSET_PC_SP, {2, 0x200}},
				       .conjecture = conjecture},
			     inner = {.regs = {REGSET_PC_SP, {3, 0x100}}};
	struct encoder_sample written = {
		.tid = 1,
		.regs = &inner.regs,
		.frames = (struct encoder_frame *[]){&outer, &middle, &inner},
	};

	for (written.frame_count = 2; written.frame_count <= 3; written.frame_count++)
		encoder_sample(encoder, &written);
	encoder_settle_conjecture(encoder, &middle, outcome);
	written.frame_count = 2;
	encoder_sample(encoder, &written);
	encoder_destroy(encoder);
	assert_true(writer_finish(writer, 0, &err));
	AUTO(reader) reader = reader_open(path, &err);
	g_autoptr(GString) found = g_string_new(NULL);

	for (uint64_t n = 0; n < 3; n++) {
		AUTO(sample) sample = reader_seek(reader, n, &err);

		g_string_append(found, truth_names[sample->truth]);
		for (size_t i = 1; i < sample->frame_count; i++)
			g_string_append_printf(found, " %d",
					       (int)sample->frames[i]->regs.value[REG_PC]);
		g_string_append_c(found, ';');
	}
	assert_string_equal(found->str, expected);
	assert_int_equal(version_of_file(), conjecture == SURE ? 1 : 2);
}

TEST(a_conjectured_frame_is_listed_only_once_it_is_confirmed)
{
	assert_read_as(SURE, CONJECTURE_OPEN, "known 2 1;known 3 2 1;known 2 1;");
	assert_read_as(CONJECTURED, CONJECTURE_CONFIRMED, "known 2 1;known 3 2 1;known 2 1;");
	assert_read_as(CONJECTURED, CONJECTURE_OPEN, "truth-lost;partial 3;known 2 1;");
	assert_read_as(CONJECTURED, CONJECTURE_REFUTED, "known 1;known 3 1;known 2 1;");
	assert_read_as(UNLIKELY, CONJECTURE_OPEN, "truth-lost;partial 3;known 2 1;");
	assert_read_as(UNLIKELY, CONJECTURE_CONFIRMED, "known 2 1;known 3 2 1;known 2 1;");
}

enum {
	MAX_DEPTH = 2000,
	FRAME_SIZE = 128,
	TOP = 1 << 24,
	ROUNDS = 300,
};

struct deep_stack {
	GRand *random;
	size_t depth;
	struct encoder_frame frames[MAX_DEPTH], *listed[MAX_DEPTH];
	uint8_t bytes[(MAX_DEPTH + 1) * FRAME_SIZE];
};

/* Returns from some functions and calls others, each of which fills its frame. */
static struct segment move_at_random(struct deep_stack *stack)
{
	const int most = g_rand_int_range(stack->random, 0, 8) ? 10 : MAX_DEPTH;
	const size_t returns = (size_t)g_rand_int_range(stack->random, 0, most);
	size_t calls = (size_t)g_rand_int_range(stack->random, 0, most);

	stack->depth -= MIN(stack->depth, returns);
	for (; calls && stack->depth < MAX_DEPTH; calls--) {
		const size_t depth = stack->depth++;
		const uint32_t pc = g_rand_int(stack->random);

		stack->frames[depth] = (struct encoder_frame){
			.regs = {REGSET_PC_SP, {pc, TOP - (depth + 1) * FRAME_SIZE}}};
		stack->listed[depth] = &stack->frames[depth];
		memset(stack->bytes + (MAX_DEPTH - stack->depth) * FRAME_SIZE, (int)pc, FRAME_SIZE);
	}
	const size_t size = (stack->depth + 1) * FRAME_SIZE;

	return (struct segment){TOP - size, size, stack->bytes + sizeof(stack->bytes) - size};
}

static struct deep_stack *deep_stack_create(void)
{
	struct deep_stack *stack = g_new0(struct deep_stack, 1);

	stack->random = g_rand_new_with_seed(1);
	return stack;
}

static void write_deep_stacks(void)
{
	AUTO(writer) writer = writer_create(path, arches[0], 0, false, &err);
	struct encoder *encoder = encoder_create(feed, writer);
	g_autofree struct deep_stack *stack = deep_stack_create();

	for (int n = 0; n < ROUNDS; n++) {
		const struct segment segment = move_at_random(stack);

		encoder_sample(encoder,
			       &(struct encoder_sample){
				       .tid = 1,
				       .regs = &(struct regs){REGSET_PC_SP, {1, segment.address}},
				       .frames = stack->listed,
				       .frame_count = stack->depth,
				       .segments = {segment},
				       .segment_count = 1});
	}
	g_rand_free(stack->random);
	encoder_destroy(encoder);
	assert_true(writer_finish(writer, 0, &err));
}

TEST(large_samples_are_whole_however_long_they_are_kept)
{
	write_deep_stacks();
	AUTO(reader) reader = reader_open(path, &err);
	g_autofree struct deep_stack *stack = deep_stack_create();
	g_autoptr(GPtrArray) samples =
		g_ptr_array_new_with_free_func((GDestroyNotify)sample_destroy);

	/* Every seventh is kept to the end, and the others until the next has been read. */
	for (guint n = 0; n < ROUNDS; n++) {
		g_ptr_array_add(samples, reader_seek(reader, n, &err));
		if (n && (n - 1) % 7)
			g_clear_pointer((struct sample **)&samples->pdata[n - 1], sample_destroy);
	}
	size_t large = 0;

	for (guint n = 0; n < ROUNDS; n++) {
		const struct segment segment = move_at_random(stack);
		const struct sample *sample = samples->pdata[n];

		if (!sample)
			continue;
		large += sample->store != NULL;
		assert_int_equal(sample->segments[0].size, segment.size);
		assert_memory_equal(sample->segments[0].bytes, segment.bytes, segment.size);
		assert_int_equal(sample->frame_count, stack->depth + 1);
		assert_ptr_equal(sample->frames[0], &sample->sampled);
		for (size_t i = 0; i < stack->depth; i++)
			assert_int_equal(sample->frames[stack->depth - i]->regs.value[REG_PC],
					 stack->frames[i].regs.value[REG_PC]);
	}
	g_rand_free(stack->random);
	assert_true(large > 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_conjectured_frame_is_listed_only_once_it_is_confirmed),
		cmocka_unit_test(large_samples_are_whole_however_long_they_are_kept),
	};
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);

	g_snprintf(path, sizeof(path), "%s/test.fcr", folder);
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	return g_remove(path) || g_rmdir(folder) || failed;
}
