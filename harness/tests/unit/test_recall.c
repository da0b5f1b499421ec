/* What is remembered of earlier samples must never change a sample's evidence. */
#include "harness/checker/evidence.h"
#include "harness/format/reader.h"
#include "harness/subject/layout.h"
#include "harness/tests/unit/unit.h"

struct series {
	const struct recording *recording;
	struct checker checker;
	struct examiner *examiner;
	GPtrArray *samples; /* which must outlive the examiner's use */
	uint64_t steps, taken;
};

static bool count_taken(void *taken, UNUSED const struct stepper *stepper,
			UNUSED const struct step *step, UNUSED const void **note)
{
	++*(uint64_t *)taken;
	return true;
}

static void assert_same_way(const struct way *a, const struct way *b)
{
	const struct step_facts *x = &a->facts, *y = &b->facts;

	assert_memory_equal(&a->obstacles, &b->obstacles, sizeof(a->obstacles));
	assert_memory_equal(x, y, offsetof(struct step_facts, unusual));
	assert_true(x->unusual_count == y->unusual_count && x->initial == y->initial &&
		    x->needs_absent_register == y->needs_absent_register);
	assert_true(regset_equal(a->judged, b->judged));
}

/* Takes SAMPLE, and returns the kind of its evidence. */
static enum evidence_kind examine(struct series *series, struct sample *sample, enum layout layout,
				  size_t stack_bytes)
{
	const struct presentation how = replay_presentation(
		&(struct replay_options){.stack_bytes = stack_bytes}, series->recording, layout);
	__attribute__((cleanup(evidence_deinit))) struct evidence alone, after_others;
	struct input input;

	g_ptr_array_add(series->samples, sample);
	input_build(&input, sample, &how);
	evidence_init(&alone, NULL, &series->checker, sample, &input.view);
	evidence_init(&after_others, series->examiner, &series->checker, sample, &input.view);
	assert_true(alone.kind == after_others.kind && alone.count == after_others.count &&
		    alone.first_obstructed == after_others.first_obstructed &&
		    alone.first_borrowing == after_others.first_borrowing &&
		    alone.table_kinds == after_others.table_kinds &&
		    alone.has_damage == after_others.has_damage);
	for (size_t i = 0; i < alone.count; i++)
		assert_same_way(alone.ways[i], after_others.ways[i]);
	series->steps += sample->frame_count;
	return alone.kind;
}

/* A copy with the same true frames, and other scratch registers, no mappings or a changed byte. */
static struct sample *damaged_copy(const struct sample *sample, const struct arch *arch,
				   GRand *rand)
{
	struct sample *copy = sample_create(sample);
	const struct segment *stack = &copy->segments[0];
	const struct regset scratch = arch_regs_with_role(arch, ROLE_SCRATCH);
	const int kind = g_rand_int_range(rand, 0, 4);

	if (kind == 0) {
		regset_each (reg, scratch)
			copy->sampled.regs.value[reg] ^= 0x10;
	} else if (kind == 1) {
		space_unref(copy->space);
		copy->space = space_create();
	} else if (stack->size) {
		((uint8_t *)stack->bytes)[g_rand_int_range(rand, 0, (int)stack->size)] ^= 0x10;
	}
	return copy;
}

/* Returns in how many samples the damage made the CFI seem wrong. */
static unsigned examine_recording(struct series *series, GRand *rand)
{
	const struct recording *recording = series->recording;
	const struct step_observer observer = {.context = &series->taken, .see = count_taken};
	g_autoptr(GPtrArray) samples = series->samples =
		g_ptr_array_new_with_free_func((GDestroyNotify)sample_destroy);
	AUTO(examiner) examiner = series->examiner = examiner_create(&observer);
	struct fc_error err;
	AUTO(reader) reader = reader_open(recording->path, &err);
	unsigned noticed = 0;

	checker_init(&series->checker, recording->arch, recording->signature_mask);
	for (struct sample *sample; reader_next(reader, &sample, &err) && sample;) {
		const enum layout layout = sample->number & 64 ? LAYOUT_MINIMAL : LAYOUT_FULL;
		const enum evidence_kind whole = examine(series, sample, layout, SIZE_MAX);

		if (!sample->segment_count || sample->store)
			continue;
		noticed += examine(series, damaged_copy(sample, recording->arch, rand), layout,
				   SIZE_MAX) == EVIDENCE_BAD_CFI &&
			   whole != EVIDENCE_BAD_CFI;
		examine(series, sample_create(sample), layout,
			(size_t)g_rand_int_range(rand, 0, 400));
	}
	return noticed;
}

TEST(evidence_is_the_same_alone_and_after_other_samples)
{
	g_autoptr(GPtrArray) recordings = recordings_create();
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	struct series series = {0};
	struct fc_error err;
	unsigned noticed = 0;

	g_ptr_array_add(paths, "corpus");
	assert_true(recordings_add(recordings, paths, false, &err));
	for (guint i = 0; i < recordings->len; i++) {
		series.recording = recordings->pdata[i];
		noticed += examine_recording(&series, rand);
	}
	assert_true(noticed > 100);
	assert_true(series.taken < series.steps * 3 / 4); /* or nothing was remembered */
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(evidence_is_the_same_alone_and_after_other_samples),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
