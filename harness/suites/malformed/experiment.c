#include "harness/suites/malformed/experiment.h"

enum {
	/* A failure costs a process start, or a timeout; after this many a list is given up. */
	MAX_FAILURES = 2
};

void outcome_init(struct outcome *outcome, int wanted_reg)
{
	*outcome = (struct outcome){wanted_reg, .all.verdict = VERDICT_NOT_RUN,
				    .judgement.verdict = VERDICT_NOT_RUN};
}

void outcome_deinit(struct outcome *outcome)
{
	g_free(outcome->answer);
	g_free(outcome->expected);
	g_free(outcome->note);
}

/* Lower is a better example. */
static int example_rank(const struct judgement *judgement, int wanted_reg)
{
	for (enum verdict kind = 0; wanted_reg >= 0 && kind < FAULT_KINDS; kind++) {
		if (verdict_names_register(kind) && regset_has(judgement->faults[kind], wanted_reg))
			return (int)kind - VERDICT_COUNT;
	}
	return (int)judgement->verdict;
}

void outcome_add(struct outcome *outcome, size_t index, const struct judgement *judgement,
		 const struct answer *answer, const struct answer *expected)
{
	outcome->inputs++;
	for (int kind = 0; kind < FAULT_KINDS; kind++)
		outcome->all.faults[kind] =
			regset_or(outcome->all.faults[kind], judgement->faults[kind]);
	if (judgement->verdict < outcome->all.verdict) {
		outcome->all.verdict = judgement->verdict;
		outcome->all.reg = judgement->reg;
	}
	if (example_rank(judgement, outcome->wanted_reg) >=
	    example_rank(&outcome->judgement, outcome->wanted_reg))
		return;
	g_free(outcome->answer);
	g_free(outcome->expected);
	outcome->index = index;
	outcome->judgement = *judgement;
	outcome->answer = answer_copy(answer);
	outcome->expected = answer_copy(expected);
}

void outcome_note(struct outcome *outcome, const GArray *script, const struct arch *arch,
		  const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *words = g_strdup_vprintf(format, args);

	va_end(args);
	g_autofree char *mutation =
		mutation_text(&g_array_index(script, struct mutation, outcome->index), arch);

	outcome->note = g_strdup_printf("mutation %s: %s", mutation, words);
}

struct judgement judgement_of(enum verdict verdict, size_t frame)
{
	struct judgement judgement = {.verdict = VERDICT_PASS};

	if (verdict != VERDICT_PASS)
		judgement_add_fault(&judgement, verdict, frame, REG_PC);
	return judgement;
}

static bool takes_layout(const struct unwinder *unwinder, enum layout layout,
			 const struct arch *arch)
{
	return unwinder->description.layouts >> layout & 1 && layout_exists_on(layout, arch);
}

struct experiment *experiment_create(struct subject *subject, const struct recording *recording,
				     const struct sample *sample)
{
	const struct unwinder *unwinder = subject->unwinder;
	enum layout layout = 0;

	while (layout < LAYOUT_COUNT && !takes_layout(unwinder, layout, recording->arch))
		layout++;
	struct experiment experiment = {
		.subject = subject,
		.unwinder = unwinder,
		.sample = sample,
		.how = replay_presentation(subject->options, recording,
					   layout < LAYOUT_COUNT ? layout : LAYOUT_FULL),
		.support = layout < LAYOUT_COUNT && sample->truth == TRUTH_KNOWN
				   ? description_arch(&unwinder->description, recording->arch)
				   : NULL,
		.cold_answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};

	checker_init(&experiment.checker, recording->arch, recording->signature_mask);
	experiment.how.tables = experiment.checker.tables = unwinder->description.tables;
	experiment.how.stack_bytes =
		MIN(experiment.how.stack_bytes, unwinder->description.stack_bytes ?: SIZE_MAX);
	return g_memdup2(&experiment, sizeof(experiment));
}

void experiment_destroy(struct experiment *experiment)
{
	if (!experiment)
		return;
	for (size_t i = 0; i < ARRAY_LEN(experiment->baselines); i++) {
		g_free(experiment->baselines[i].answer);
		marks_deinit(&experiment->baselines[i].marks);
	}
	g_hash_table_unref(experiment->cold_answers);
	g_free(experiment);
}

struct trial experiment_whole(const struct experiment *experiment)
{
	struct trial trial = trial_of(experiment->sample, &experiment->how);
	struct input input;

	trial.how.layout = LAYOUT_FULL;
	trial_present(&trial, &input, NULL);
	return trial;
}

bool experiment_takes(const struct experiment *experiment, const struct mutation *mutation)
{
	const struct op *other =
		mutation_find(mutation, OP_FOREIGN) ?: mutation_find(mutation, OP_SIBLING);
	const bool has_mask = mutation_find(mutation, OP_MASK);

	if (!experiment->support ||
	    (has_mask && !takes_layout(experiment->unwinder, LAYOUT_PERF, experiment->how.arch)))
		return false;
	if (other && !(description_arch(&experiment->unwinder->description, arches[other->a]) &&
		       layout_exists_on(experiment->how.layout, arches[other->a])))
		return false;
	return (!has_mask && experiment->how.layout != LAYOUT_PERF) ||
	       mutation_suits_perf(mutation);
}

/* Mutations that were sent together. */
struct batch {
	GPtrArray *inputs; /* struct mutated, one for each mutation */
	GArray *trials;
};

static void batch_deinit(struct batch *batch)
{
	g_array_unref(batch->trials);
	g_ptr_array_unref(batch->inputs);
}

#define AUTO_BATCH __attribute__((cleanup(batch_deinit))) struct batch
#define TRIAL(batch, i) (&g_array_index((batch).trials, struct trial, i))

static bool only_cuts_stack(const struct mutation *mutation)
{
	return mutation_kinds(mutation) == UINT64_C(1) << OP_STACK;
}

/*
 * TOTAL trials that go round the mutations. If ISOLATED, what one input does to its process must
 * not reach the next, and answers are held to the truth where the input is not false.
 */
static struct batch batch_of(const struct experiment *experiment, const struct mutation *mutations,
			     size_t count, size_t total, bool isolated)
{
	struct batch batch = {
		.inputs = g_ptr_array_new_with_free_func((GDestroyNotify)mutated_destroy),
		.trials = trials_create(0)};
	struct trial trial = trial_of(experiment->sample, &experiment->how);

	for (size_t i = 0; i < total; i++) {
		const struct mutation *mutation = &mutations[i % count];

		if (i < count)
			g_ptr_array_add(batch.inputs, mutated_create(experiment->sample,
								     &experiment->how, mutation));
		struct mutated *mutated = batch.inputs->pdata[i % count];

		trial.input = &mutated->input;
		trial.space = mutated->space;
		trial.new_process = isolated ? !(i && only_cuts_stack(mutation) &&
						 only_cuts_stack(mutation - 1))
					     : !!mutation_find(mutation, OP_NEW_PROCESS);
		trial.survival_only =
			!isolated || mutation_harm(mutation, experiment->how.arch) == HARM_CORRUPTS;
		g_array_append_val(batch.trials, trial);
	}
	return batch;
}

static bool batch_run(const struct experiment *experiment, struct batch *batch, unsigned patience,
		      bool locates_crashes, struct fc_error *err)
{
	if (!trials_run(experiment->subject, (struct trial *)batch->trials->data,
			batch->trials->len,
			&(struct trial_policy){.patience = patience,
					       .keeps_answers = true,
					       .locates_crashes = locates_crashes},
			err))
		return false;
	/* The replay suite reports doubts about the checker. */
	for (guint i = 0; i < batch->trials->len; i++)
		TRIAL(*batch, i)->judgement.faults[VERDICT_DOUBT] = (struct regset){0};
	return true;
}

const struct baseline *experiment_baseline(struct experiment *experiment, bool with_mask,
					   struct fc_error *err)
{
	struct baseline *baseline =
		&experiment->baselines[with_mask && experiment->how.layout != LAYOUT_PERF];
	const struct mutation whole = {.count = with_mask,
				       .ops = {{OP_MASK, plain_perf_mask(experiment->how.arch)}}};

	if (baseline->answer)
		return baseline;
	AUTO_BATCH batch = batch_of(experiment, &whole, 1, 1, true);
	struct trial *trial = TRIAL(batch, 0);

	/* That short cut asks without a warm-up, and would repeat the replay suite's crash. */
	experiment->subject->crashes_at_once = false;
	if (!batch_run(experiment, &batch, MAX_FAILURES, true, err))
		return NULL;
	baseline->sure_frames =
		MIN(MIN(trial->evidence.first_obstructed, trial->sample->frame_count),
		    trial->answer->frame_count);
	baseline->answer = g_steal_pointer(&trial->answer);
	baseline->given = trial->input->view.regs;
	baseline->perf_mask = trial->input->message.perf_mask;
	baseline->judgement = trial->judgement;
	baseline->marks.list = g_steal_pointer(&trial->marks.list);
	baseline->crashing_frame =
		baseline->marks.list ? g_array_index(baseline->marks.list, struct mark, 0).frame
				     : NO_FRAME;
	return baseline;
}

bool baseline_is_usable(const struct baseline *baseline)
{
	return baseline->answer->kind == ANSWER_FRAMES && baseline->answer->frame_count;
}

const struct answer *experiment_cold_answer(struct experiment *experiment,
					    const struct mutation *mutation, struct fc_error *err)
{
	const struct mutation plain = mutation_without_history(*mutation);
	g_autofree char *key = mutation_text(&plain, experiment->how.arch);
	struct answer *answer = g_hash_table_lookup(experiment->cold_answers, key);

	if (answer)
		return answer;
	AUTO_BATCH batch = batch_of(experiment, &plain, 1, 1, false);

	subject_stop(experiment->subject);
	if (!batch_run(experiment, &batch, MAX_FAILURES, false, err))
		return NULL;
	answer = g_steal_pointer(&TRIAL(batch, 0)->answer);
	g_hash_table_insert(experiment->cold_answers, g_steal_pointer(&key), answer);
	return answer;
}

/* The faults that the mutation caused, frame by frame, and that its harm does not allow. */
static struct judgement new_faults(const struct trial *trial, const struct baseline *baseline,
				   enum harm harm)
{
	/* The caller judges how a walk ends, and the replay suite reports doubts. */
	const unsigned elsewhere =
		1U << VERDICT_RUNAWAY | 1U << VERDICT_FALSE_END | 1U << VERDICT_DOUBT;
	const unsigned says_less =
		1U << VERDICT_SHORT | 1U << VERDICT_LOST_REGISTER | 1U << VERDICT_UNSUPPORTED;
	struct judgement judgement =
		marks_beyond(&trial->marks, &baseline->marks,
			     elsewhere | (harm == HARM_REMOVES ? says_less : 0));

	judgement.whole_stack = trial->judgement.whole_stack;
	return judgement;
}

/* Only a perf mask can name the register that holds the condition fields, so no view has them. */
static bool gives_the_same(const struct input *input, const struct baseline *baseline,
			   const struct arch *arch)
{
	return regset_equal(input->view.regs, baseline->given) &&
	       !(arch->perf_fields_bit &&
		 (input->message.perf_mask ^ baseline->perf_mask) >> arch->perf_fields_bit & 1);
}

static struct judgement judge_alone(const struct experiment *experiment,
				    const struct baseline *baseline, enum harm harm,
				    const struct trial *trial)
{
	const struct answer *answer = trial->answer;
	struct difference difference;

	if (answer->kind != ANSWER_FRAMES)
		return trial->judgement;
	struct judgement judgement = new_faults(trial, baseline, harm);
	/* The limit allows a frame for each word of the stack, and some hundreds more. */
	if (answer->frame_count >= trial->input->message.frame_limit &&
	    answer->frame_count > baseline->answer->frame_count)
		judgement_add_fault(&judgement, VERDICT_RUNAWAY, answer->frame_count - 1, REG_PC);
	if (harm == HARM_REMOVES && experiment->unwinder->description.gives_stop_reasons &&
	    answer->stop == STOP_END_OF_STACK && answer->frame_count < baseline->sure_frames)
		judgement_add_fault(&judgement, VERDICT_FALSE_END, answer->frame_count, REG_PC);
	if (harm == HARM_NONE && judgement.verdict >= VERDICT_BAD_GUESS &&
	    gives_the_same(trial->input, baseline, experiment->how.arch) &&
	    answers_differ(baseline->answer, answer, experiment->support, SIZE_MAX, &difference))
		judgement_add_fault(&judgement, VERDICT_CHANGED_ANSWER, difference.frame, REG_PC);
	return judgement;
}

bool experiment_try(struct experiment *experiment, const struct mutation *mutations, size_t count,
		    struct outcome *outcome, struct fc_error *err)
{
	for (size_t i = 0; i < count; i++) {
		if (!experiment_baseline(experiment, mutation_find(&mutations[i], OP_MASK), err))
			return false;
	}
	if (count == 1 && !mutations->count) {
		outcome_add(outcome, 0, &experiment->baselines[0].judgement,
			    experiment->baselines[0].answer, NULL);
		return true;
	}
	AUTO_BATCH batch = batch_of(experiment, mutations, count, count, true);

	if (!batch_run(experiment, &batch, MAX_FAILURES, false, err))
		return false;
	for (size_t i = 0; i < count && TRIAL(batch, i)->answer->kind != ANSWER_NOT_ASKED; i++) {
		const struct baseline *baseline =
			experiment_baseline(experiment, mutation_find(&mutations[i], OP_MASK), err);
		const struct judgement judgement = judge_alone(
			experiment, baseline, mutation_harm(&mutations[i], experiment->how.arch),
			TRIAL(batch, i));

		if (baseline_is_usable(baseline))
			outcome_add(outcome, i, &judgement, TRIAL(batch, i)->answer,
				    baseline->answer);
	}
	return true;
}

bool experiment_ask(struct experiment *experiment, const GArray *script, answer_judge *judge,
		    struct outcome *outcome, struct fc_error *err)
{
	AUTO_BATCH batch = batch_of(experiment, (const struct mutation *)script->data, script->len,
				    script->len, true);

	for (guint i = 0; i < script->len; i++)
		TRIAL(batch, i)->survival_only = true;
	if (!batch_run(experiment, &batch, 4 * MAX_FAILURES, false, err))
		return false;
	for (guint i = 0; i < script->len; i++) {
		const struct trial *trial = TRIAL(batch, i);

		if (trial->answer->kind != ANSWER_FRAMES)
			continue;
		const struct judgement judgement = judge(experiment, trial);

		if (judgement.verdict != VERDICT_NOT_RUN)
			outcome_add(outcome, i, &judgement, trial->answer, NULL);
	}
	return true;
}

static struct judgement judge_against_cold(const struct experiment *experiment,
					   const struct mutation *mutation,
					   const struct answer *cold, const struct answer *answer)
{
	const struct description *description = &experiment->unwinder->description;
	const struct op *limit = mutation_find(mutation, OP_LIMIT),
			*sibling = mutation_find(mutation, OP_SIBLING);
	const struct arch_support *support =
		sibling ? description_arch(description, arches[sibling->a]) : experiment->support;
	struct difference difference;

	if (answer->kind != ANSWER_FRAMES)
		return judge_survival(answer);
	if (answers_differ(cold, answer, support, limit ? limit->a : SIZE_MAX, &difference) ||
	    (limit && limit->a < cold->frame_count && description->gives_stop_reasons &&
	     answer->stop != STOP_FRAME_LIMIT))
		return judgement_of(VERDICT_CHANGED_ANSWER, difference.frame);
	return judgement_of(VERDICT_PASS, 0);
}

bool experiment_stream(struct experiment *experiment, const struct mutation *mutations,
		       size_t count, struct outcome *outcome, struct fc_error *err)
{
	AUTO_BATCH batch = batch_of(experiment, mutations, count, count, false);

	/* Bad samples may fail, and must not keep the good ones after them from being sent. */
	if (!batch_run(experiment, &batch, 4 * MAX_FAILURES, false, err))
		return false;
	for (size_t i = 0; i < count && TRIAL(batch, i)->answer->kind != ANSWER_NOT_ASKED; i++) {
		const struct mutation *mutation = &mutations[i];
		const struct answer *answer = TRIAL(batch, i)->answer;
		const bool is_bad = mutation_harm(mutation, experiment->how.arch) != HARM_NONE &&
				    !mutation_find(mutation, OP_WIPE_CFI);

		if (is_bad && answer->kind == ANSWER_FRAMES)
			continue;
		const struct answer *cold = experiment_cold_answer(experiment, mutation, err);

		if (!cold)
			return false;
		/* What fails from a cold start too is the finding of its own case. */
		if (cold->kind != ANSWER_FRAMES)
			continue;
		const struct judgement judgement =
			judge_against_cold(experiment, mutation, cold, answer);

		outcome_add(outcome, i, &judgement, answer, cold);
	}
	return true;
}

bool experiment_soak(struct experiment *experiment, const struct mutation *mutations, size_t count,
		     size_t total, struct outcome *outcome, struct fc_error *err)
{
	AUTO_BATCH batch = batch_of(experiment, mutations, count, count ? total : 0, false);

	if (!batch_run(experiment, &batch, 1, false, err))
		return false;
	for (size_t i = 0; count && i < total && TRIAL(batch, i)->answer->kind != ANSWER_NOT_ASKED;
	     i++)
		outcome_add(outcome, i % count, &TRIAL(batch, i)->judgement,
			    TRIAL(batch, i)->answer, NULL);
	return true;
}
