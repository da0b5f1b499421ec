/* Seeded property tests: whatever is encoded is read back, and no layout changes what a sample
 * says. */
#include <glib/gstdio.h>

#include "harness/format/reader.h"
#include "harness/format/writer.h"
#include "harness/subject/layout.h"
#include "harness/tests/unit/unit.h"

enum {
	SEEDS = 60,
	SAMPLES = 80,
	THREADS = 3,
	MAX_DEPTH = 12,
	STACK_SIZE = 600,
};

/* What the recorder would know of a thread. */
struct model {
	struct regs regs;
	struct encoder_frame frames[MAX_DEPTH];
	size_t depth, segment_count;
	uint64_t tops[FCR_MAX_SEGMENTS];
	size_t sizes[FCR_MAX_SEGMENTS];
	uint8_t stacks[FCR_MAX_SEGMENTS][STACK_SIZE];
};

struct history {
	const struct arch *arch;
	struct {
		uint32_t tid;
		enum truth truth;
		struct model state;
	} samples[SAMPLES];
};

static char *path;
static struct fc_error err;

static size_t below(GRand *random, size_t limit)
{
	return (size_t)g_rand_int_range(random, 0, (gint32)limit);
}

/* Half of them at the edges of LEB128 and of signed differences. */
static uint64_t random_value(GRand *random)
{
	const uint64_t high = g_rand_int(random);

	if (g_rand_boolean(random))
		return high << 32 | g_rand_int(random);
	return (UINT64_C(1) << high % 64) + below(random, 3) - 1;
}

static void change_regs(GRand *random, const struct arch *arch, struct regs *regs)
{
	regs->known = regset_or(regs->known, REGSET_PC_SP);
	for (size_t left = below(random, 12); left; left--) {
		const int index = (int)below(random, (size_t)arch->reg_count);

		if (index > REG_SP && below(random, 5) == 0)
			regset_remove(&regs->known, index);
		else
			regs_set(regs, index, random_value(random));
	}
}

static void change_frames(GRand *random, const struct arch *arch, struct model *m)
{
	m->depth -= below(random, MIN(m->depth, 3) + 1);
	for (size_t left = below(random, 4); left && m->depth < MAX_DEPTH; left--) {
		struct encoder_frame *frame = &m->frames[m->depth++];

		*frame = (struct encoder_frame){.interrupted = below(random, 4) == 0,
						.regs = m->regs};
		change_regs(random, arch, &frame->regs);
	}
}

static void change_stacks(GRand *random, struct model *m)
{
	m->segment_count = below(random, 4) ? 1 : 1 + below(random, FCR_MAX_SEGMENTS);
	for (size_t i = 0; i < m->segment_count; i++) {
		if (!m->tops[i] || below(random, 10) == 0)
			m->tops[i] = (random_value(random) & ~UINT64_C(0xffff)) + 0x1000 * (i + 1);
		m->sizes[i] = 1 + below(random, STACK_SIZE);
		for (size_t left = below(random, 40); left; left--) {
			const size_t at = below(random, STACK_SIZE);

			m->stacks[i][at] = below(random, 3) ? (uint8_t)g_rand_int(random) : 0;
		}
	}
	regs_set(&m->regs, REG_SP, m->tops[0] - m->sizes[0]);
}

static struct segment segment_of(const struct model *m, size_t i)
{
	return (struct segment){m->tops[i] - m->sizes[i], m->sizes[i],
				m->stacks[i] + STACK_SIZE - m->sizes[i]};
}

static void encode(struct encoder *encoder, uint32_t tid, enum truth truth, struct model *m)
{
	struct encoder_frame *frames[MAX_DEPTH];
	struct encoder_sample sample = {.tid = tid,
					.truth = truth,
					.regs = &m->regs,
					.frames = frames,
					.frame_count = m->depth,
					.segment_count = m->segment_count};

	for (size_t i = 0; i < m->depth; i++)
		frames[i] = &m->frames[i];
	for (size_t i = 0; i < m->segment_count; i++)
		sample.segments[i] = segment_of(m, i);
	encoder_sample(encoder, &sample);
}

static void feed(void *writer, const uint8_t *record, size_t size)
{
	assert_true(writer_feed(writer, record, size, &err));
}

/* Writes a random recording, and returns what went into it. */
static struct history *record_at_random(guint32 seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autofree struct model *threads = g_new0(struct model, THREADS);
	struct history *history = g_new0(struct history, 1);
	const struct arch *arch = history->arch = arches[seed % arch_count];
	AUTO(writer) writer = writer_create(path, arch, 0, false, &err);
	struct encoder *encoder = encoder_create(feed, writer);

	for (size_t n = 0; n < SAMPLES; n++) {
		const uint32_t tid = history->samples[n].tid = 1 + (uint32_t)below(random, THREADS);
		struct model *m = &threads[tid - 1];

		change_regs(random, arch, &m->regs);
		change_frames(random, arch, m);
		change_stacks(random, m);
		history->samples[n].truth = (enum truth)below(random, TRUTH_COUNT);
		history->samples[n].state = *m;
		encode(encoder, tid, history->samples[n].truth, m);
		if (below(random, 8) == 0) {
			const size_t first = below(random, n + 1);
			const enum truth truth = (enum truth)below(random, TRUTH_COUNT);
			const size_t end = first + 1 + below(random, n + 1 - first);

			encoder_amend_range(encoder, tid, first, end, truth);
			for (size_t i = first; i < end; i++) {
				if (history->samples[i].tid == tid)
					history->samples[i].truth = truth;
			}
		} else if (below(random, 16) == 0) {
			encoder_thread_end(encoder, tid);
			memset(m, 0, sizeof(*m));
		}
	}
	encoder_destroy(encoder);
	assert_true(writer_finish(writer, SAMPLES, &err));
	return history;
}

static void assert_same_regs(const struct regs *found, const struct regs *expected)
{
	assert_true(regset_equal(found->known, expected->known));
	regset_each (index, expected->known)
		assert_int_equal(found->value[index], expected->value[index]);
}

static void assert_same_state(const struct sample *sample, const struct model *m)
{
	assert_same_regs(&sample->sampled.regs, &m->regs);
	assert_int_equal(sample->frame_count, m->depth + 1);
	for (size_t i = 0; i < m->depth; i++) {
		assert_same_regs(&sample->frames[m->depth - i]->regs, &m->frames[i].regs);
		assert_int_equal(sample->frames[m->depth - i]->interrupted,
				 m->frames[i].interrupted);
	}
	assert_int_equal(sample->segment_count, m->segment_count);
	for (size_t i = 0; i < m->segment_count; i++) {
		const struct segment expected = segment_of(m, i);

		assert_int_equal(sample->segments[i].address, expected.address);
		assert_int_equal(sample->segments[i].size, expected.size);
		assert_memory_equal(sample->segments[i].bytes, expected.bytes, expected.size);
	}
}

TEST(whatever_is_encoded_is_read_back)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		g_autofree struct history *history = record_at_random(seed);
		AUTO(reader) reader = reader_open(path, &err);

		for (size_t n = 0; n < SAMPLES; n++) {
			AUTO(sample) sample = reader_seek(reader, n, &err);

			assert_non_null(sample);
			assert_int_equal(sample->tid, history->samples[n].tid);
			const enum truth truth = history->samples[n].truth;

			assert_int_equal(sample->truth,
					 truth == TRUTH_PARTIAL && sample->frame_count == 1
						 ? TRUTH_LOST
						 : truth);
			assert_same_state(sample, &history->samples[n].state);
		}
		assert_null(reader_seek(reader, SAMPLES, &err));
	}
}

/* The registers that an adapter learns from the message on the wire, with its stack in *STACK. */
static struct regs receive(const struct buffer *wire, const struct arch *arch, struct cursor *stack)
{
	struct cursor c = cursor_over(wire->bytes, wire->size, false);
	struct regs regs = {0};

	cursor_bytes(&c, MESSAGE_HEADER_SIZE);
	const struct sample_message message = message_read_sample_head(&c);
	struct cursor values = cursor_take(&c, 8 * message.n_regs);

	assert_int_equal(message.n_regs, message.n_regs_mapping);
	for (size_t i = 0; i < message.n_regs; i++) {
		const int number = (int32_t)cursor_u32(&c);
		const int index = number < 0 ? -1 : arch_reg_by_dwarf(arch, number);
		const uint64_t value = cursor_u64(&values);

		if (index >= 0) {
			assert_false(regset_has(regs.known, index));
			regs_set(&regs, index, value);
		}
	}
	*stack = cursor_take(&c, message.stack_size);
	assert_true(cursor_ok(&c));
	return regs;
}

static struct regset regs_of_layout(const struct arch *arch, enum layout layout)
{
	struct regset regs = {0};

	if (layout == LAYOUT_MINIMAL)
		return regset_or(arch_frame_regs(arch), arch_regs_with_role(arch, ROLE_LINK));
	if (layout != LAYOUT_PERF)
		return REGSET_ALL;
	for (int bit = 0; bit < arch->perf_reg_count; bit++) {
		const int index = arch_reg_by_dwarf(arch, arch->perf_regs[bit]);

		if (index >= 0 && arch_perf_mask(arch) >> bit & 1)
			regset_add(&regs, index);
	}
	return regs;
}

static void assert_presented_truly(const struct sample *sample, const struct presentation *how)
{
	const struct regs *truth = &sample->sampled.regs;
	const struct regset owed = regset_and(truth->known, regs_of_layout(how->arch, how->layout));
	struct buffer wire = {0};
	struct cursor stack;
	struct input input;

	input_build(&input, sample, how);
	message_put_sample(&wire, &input.message);
	const struct regs received = receive(&wire, how->arch, &stack);

	assert_false(regset_any(regset_minus(owed, received.known)));
	assert_false(regset_any(regset_minus(received.known, truth->known)));
	regset_each (index, received.known)
		assert_int_equal(received.value[index], truth->value[index]);
	/* The evidence must rest on just what the unwinder got. */
	assert_true(regset_equal(input.view.regs, received.known));
	assert_int_equal(input.view.stack_size, stack.left);
	assert_int_equal(stack.left, MIN(how->stack_bytes, sample->segments[0].size));
	assert_memory_equal(stack.at, sample->segments[0].bytes, stack.left);
	buffer_deinit(&wire);
}

TEST(every_layout_gives_the_same_values_and_the_same_stack)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		g_autofree struct history *history = record_at_random(seed);
		const struct arch *arch = history->arch;
		AUTO(reader) reader = reader_open(path, &err);

		for (size_t n = 0; n < SAMPLES; n++) {
			AUTO(sample) sample = reader_seek(reader, n, &err);

			for (enum layout layout = 0; layout < LAYOUT_COUNT; layout++) {
				if (layout_exists_on(layout, arch))
					assert_presented_truly(
						sample,
						&(struct presentation){arch, 0, layout,
								       n % 2 ? SIZE_MAX : n,
								       arch->regs[REG_PC].dwarf});
			}
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whatever_is_encoded_is_read_back),
		cmocka_unit_test(every_layout_gives_the_same_values_and_the_same_stack),
	};
	g_autofree char *folder = g_dir_make_tmp(NULL, NULL);

	path = g_build_filename(folder, "test.fcr", NULL);
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	return g_remove(path) || g_rmdir(folder) || failed;
}
