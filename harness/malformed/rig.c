#include "harness/malformed/rig.h"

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

/* Lower is a better witness. */
static int witness_rank(const struct judgement *judgement, int wanted_reg)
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
	if (witness_rank(judgement, outcome->wanted_reg) >=
	    witness_rank(&outcome->judgement, outcome->wanted_reg))
		return;
	g_free(outcome->answer);
	g_free(outcome->expected);
	outcome->index = index;
	outcome->judgement = *judgement;
	outcome->answer = answer_copy(answer);
	outcome->expected = answer_copy(expected);
}

static void add_fault(struct judgement *judgement, enum verdict verdict, size_t frame)
{
	regset_add(&judgement->faults[verdict], REG_PC);
	if (verdict < judgement->verdict) {
		judgement->verdict = verdict;
		judgement->frame = frame;
		judgement->reg = REG_PC;
	}
}

struct judgement judgement_of(enum verdict verdict, size_t frame)
{
	struct judgement judgement = {.verdict = VERDICT_PASS};

	if (verdict != VERDICT_PASS)
		add_fault(&judgement, verdict, frame);
	return judgement;
}

struct rig *rig_create(const struct unwinder *unwinder, const struct replay_options *options)
{
	struct rig *rig = g_new0(struct rig, 1);

	rig->unwinder = unwinder;
	rig->options = options;
	rig->subject = subject_create(
		&(struct subject_options){(const char *const *)unwinder->argv,
					  (const char *const *)options->wrapper, options->timeout});
	rig->cold_answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return rig;
}

void rig_destroy(struct rig *rig)
{
	if (!rig)
		return;
	subject_destroy(rig->subject);
	g_free(rig->baselines[0].answer);
	g_free(rig->baselines[1].answer);
	g_hash_table_unref(rig->cold_answers);
	g_free(rig);
}

static bool takes_layout(const struct rig *rig, enum layout layout, const struct arch *arch)
{
	return rig->unwinder->description->layouts >> layout & 1 && layout_exists_on(layout, arch);
}

void rig_load(struct rig *rig, const struct recording *recording, const struct sample *sample)
{
	enum layout layout = 0;

	while (layout < LAYOUT_COUNT && !takes_layout(rig, layout, recording->arch))
		layout++;
	rig->sample = sample;
	rig->how = replay_presentation(rig->options, recording,
				       layout < LAYOUT_COUNT ? layout : LAYOUT_FULL);
	rig->support = layout < LAYOUT_COUNT && sample->truth == TRUTH_KNOWN
			       ? description_arch(rig->unwinder->description, recording->arch)
			       : NULL;
	checker_init(&rig->checker, recording->arch, recording->signature_mask);
	g_clear_pointer(&rig->baselines[0].answer, g_free);
	g_clear_pointer(&rig->baselines[1].answer, g_free);
	g_hash_table_remove_all(rig->cold_answers);
}

bool rig_takes(const struct rig *rig, const struct mutation *mutation)
{
	const struct op *other =
		mutation_find(mutation, OP_FOREIGN) ?: mutation_find(mutation, OP_SIBLING);
	const bool has_mask = mutation_find(mutation, OP_MASK);

	if (!rig->support || (has_mask && !takes_layout(rig, LAYOUT_PERF, rig->how.arch)))
		return false;
	if (other && !(description_arch(rig->unwinder->description, arches[other->a]) &&
		       layout_exists_on(rig->how.layout, arches[other->a])))
		return false;
	return (!has_mask && rig->how.layout != LAYOUT_PERF) || mutation_suits_perf(mutation);
}

struct exchange {
	struct rig *rig;
	const struct mutation *mutations;
	size_t count;
	bool isolated; /* what one input does to its process must not reach the next */
	void (*take)(struct exchange *exchange, size_t index, const struct probe *probe,
		     const struct answer *answer);
	void *context;
	unsigned failures, max_failures;
	/* Kept to the end: the adapter opens a damaged module long after the request was queued. */
	GPtrArray *probes;
};

static bool only_cuts_stack(const struct mutation *mutation)
{
	return mutation_kinds(mutation) == UINT64_C(1) << OP_STACK;
}

static struct request make_request(void *context, size_t number)
{
	struct exchange *x = context;
	const size_t index = number % x->count;
	const struct mutation *mutation = &x->mutations[index];

	if (x->failures >= x->max_failures)
		return (struct request){0};
	if (!x->probes->pdata[index])
		x->probes->pdata[index] = probe_create(x->rig->sample, &x->rig->how, mutation);
	struct probe *probe = x->probes->pdata[index];
	const bool shares_process =
		index && only_cuts_stack(mutation) && only_cuts_stack(mutation - 1);

	return (struct request){.message = &probe->input.message,
				.space = probe->space,
				.new_process = x->isolated
						       ? !shares_process
						       : !!mutation_find(mutation, OP_NEW_PROCESS)};
}

static void take_answer(void *context, size_t number, const struct answer *answer)
{
	struct exchange *x = context;

	if (answer->kind == ANSWER_NOT_ASKED)
		return;
	x->failures += answer->kind == ANSWER_HANG ? MAX_FAILURES : answer->kind != ANSWER_FRAMES;
	x->take(x, number % x->count, x->probes->pdata[number % x->count], answer);
}

static bool exchange(struct exchange x, size_t total, struct fc_error *err)
{
	g_autoptr(GPtrArray) probes = g_ptr_array_new_with_free_func((GDestroyNotify)probe_destroy);

	g_ptr_array_set_size(probes, (int)x.count);
	x.probes = probes;
	x.max_failures = x.max_failures ? x.max_failures : MAX_FAILURES;
	return subject_replay(x.rig->subject,
			      &(struct replay){total, make_request, take_answer, &x,
					       .never_give_up = true},
			      err) ||
	       error_prefix(err, "unwinder '%s'", x.rig->unwinder->argument);
}

static void keep_answer(struct exchange *x, size_t index, UNUSED const struct probe *probe,
			const struct answer *answer)
{
	((struct answer **)x->context)[index] = answer_copy(answer);
}

/* Returns the first frame that the evidence does not allow. */
static size_t judge_by_truth(const struct rig *rig, const struct view *view,
			     const struct answer *answer, struct judgement *judgement)
{
	struct evidence evidence;

	evidence_init(&evidence, &rig->checker, rig->sample, view, NULL, NULL);
	judge_answer(rig->sample, &evidence, &rig->checker, rig->support, answer, judgement);
	const size_t allowed = MIN(evidence.first_obstructed, rig->sample->frame_count);

	evidence_deinit(&evidence);
	/* The replay suite reports doubts about the checker. */
	judgement->faults[VERDICT_DOUBT] = (struct regset){0};
	return allowed;
}

static void keep_baseline(struct exchange *x, UNUSED size_t index, const struct probe *probe,
			  const struct answer *answer)
{
	struct baseline *baseline = x->context;
	const size_t allowed =
		judge_by_truth(x->rig, &probe->input.view, answer, &baseline->judgement);

	baseline->answer = answer_copy(answer);
	baseline->view = probe->input.view;
	baseline->sure_frames = MIN(allowed, answer->frame_count);
}

const struct baseline *rig_baseline(struct rig *rig, bool with_mask, struct fc_error *err)
{
	struct baseline *baseline = &rig->baselines[with_mask && rig->how.layout != LAYOUT_PERF];
	const struct mutation whole = {with_mask, {{OP_MASK, plain_perf_mask(rig->how.arch)}}};

	return baseline->answer || exchange((struct exchange){rig, &whole, 1, true, keep_baseline,
							      baseline},
					    1, err)
		       ? baseline
		       : NULL;
}

bool baseline_is_usable(const struct baseline *baseline)
{
	return baseline->answer->kind == ANSWER_FRAMES && baseline->answer->frame_count;
}

/* Leaves out what must not matter, so that few starts serve a whole stream. */
static struct mutation without_history(struct mutation mutation)
{
	for (unsigned i = mutation.count; i-- > 0;) {
		if (mutation.ops[i].kind <= OP_LIMIT)
			mutation_remove(&mutation, i);
	}
	return mutation;
}

const struct answer *rig_cold_answer(struct rig *rig, const struct mutation *mutation,
				     struct fc_error *err)
{
	const struct mutation plain = without_history(*mutation);
	g_autofree char *key = mutation_text(&plain, rig->how.arch);
	struct answer *answer = g_hash_table_lookup(rig->cold_answers, key);

	if (answer)
		return answer;
	subject_stop(rig->subject);
	if (!exchange((struct exchange){rig, &plain, 1, true, keep_answer, &answer}, 1, err))
		return NULL;
	g_hash_table_insert(rig->cold_answers, g_steal_pointer(&key), answer);
	return answer;
}

static struct judgement judge_survival(const struct answer *answer)
{
	return judgement_of(answer->kind == ANSWER_CRASH     ? VERDICT_CRASH
			    : answer->kind == ANSWER_HANG    ? VERDICT_HANG
			    : answer->kind == ANSWER_GARBAGE ? VERDICT_PROTOCOL_ERROR
							     : VERDICT_PASS,
			    0);
}

/* Keeps the faults that the mutation caused, and that its harm does not allow. */
static void keep_new_faults(struct judgement *judgement, const struct baseline *baseline,
			    enum harm harm)
{
	const enum verdict worst = judgement->verdict;

	judgement->verdict = VERDICT_PASS;
	for (enum verdict kind = FAULT_KINDS; kind-- > 0;) {
		const bool says_less = kind == VERDICT_SHORT || kind == VERDICT_LOST_REGISTER ||
				       kind == VERDICT_UNSUPPORTED;
		struct regset *faults = &judgement->faults[kind];

		*faults = regset_minus(*faults, harm == HARM_REMOVES && says_less
							? REGSET_ALL
							: baseline->judgement.faults[kind]);
		if (regset_any(*faults))
			judgement->verdict = kind;
	}
	if (judgement->verdict != VERDICT_PASS &&
	    (judgement->verdict != worst || !regset_has(judgement->faults[worst], judgement->reg)))
		judgement->reg = regset_next(judgement->faults[judgement->verdict], 0);
}

static struct judgement judge_alone(const struct rig *rig, const struct baseline *baseline,
				    enum harm harm, const struct probe *probe,
				    const struct answer *answer)
{
	const struct view *view = &probe->input.view;
	struct judgement judgement = judge_survival(answer);
	struct difference difference;

	if (judgement.verdict != VERDICT_PASS)
		return judgement;
	if (harm != HARM_CORRUPTS) {
		judge_by_truth(rig, view, answer, &judgement);
		keep_new_faults(&judgement, baseline, harm);
	}
	/* The limit allows a frame for each word of the stack, and some hundreds more. */
	if (answer->frame_count >= probe->input.message.frame_limit &&
	    answer->frame_count > baseline->answer->frame_count)
		add_fault(&judgement, VERDICT_RUNAWAY, answer->frame_count - 1);
	if (harm == HARM_REMOVES && rig->unwinder->description->gives_stop_reasons &&
	    answer->stop == STOP_END_OF_STACK && answer->frame_count < baseline->sure_frames)
		add_fault(&judgement, VERDICT_FALSE_END, answer->frame_count);
	if (harm == HARM_NONE && judgement.verdict >= VERDICT_BAD_GUESS &&
	    regset_equal(view->regs, baseline->view.regs) &&
	    answers_differ(baseline->answer, answer, rig->support, SIZE_MAX, &difference))
		add_fault(&judgement, VERDICT_CHANGED_ANSWER, difference.frame);
	return judgement;
}

static const struct baseline *baseline_for(const struct rig *rig, const struct mutation *mutation)
{
	return &rig->baselines[mutation_find(mutation, OP_MASK) && rig->how.layout != LAYOUT_PERF];
}

static void take_alone(struct exchange *x, size_t index, const struct probe *probe,
		       const struct answer *answer)
{
	const struct mutation *mutation = &x->mutations[index];
	const struct baseline *baseline = baseline_for(x->rig, mutation);
	const struct judgement judgement =
		mutation->count
			? judge_alone(x->rig, baseline, mutation_harm(mutation, x->rig->how.arch),
				      probe, answer)
			: baseline->judgement;

	if (!mutation->count || baseline_is_usable(baseline))
		outcome_add(x->context, index, &judgement, answer, baseline->answer);
}

bool rig_try(struct rig *rig, const struct mutation *mutations, size_t count,
	     struct outcome *outcome, struct fc_error *err)
{
	for (size_t i = 0; i < count; i++) {
		if (!rig_baseline(rig, mutation_find(&mutations[i], OP_MASK), err))
			return false;
	}
	if (count == 1 && !mutations->count) {
		outcome_add(outcome, 0, &rig->baselines[0].judgement, rig->baselines[0].answer,
			    NULL);
		return true;
	}
	return exchange((struct exchange){rig, mutations, count, true, take_alone, outcome}, count,
			err);
}

static struct judgement judge_against_cold(const struct rig *rig, const struct mutation *mutation,
					   const struct answer *cold, const struct answer *answer)
{
	const struct description *description = rig->unwinder->description;
	const struct op *limit = mutation_find(mutation, OP_LIMIT),
			*sibling = mutation_find(mutation, OP_SIBLING);
	const struct arch_support *support =
		sibling ? description_arch(description, arches[sibling->a]) : rig->support;
	struct difference difference;

	if (answer->kind != ANSWER_FRAMES)
		return judge_survival(answer);
	if (answers_differ(cold, answer, support, limit ? limit->a : SIZE_MAX, &difference) ||
	    (limit && limit->a < cold->frame_count && description->gives_stop_reasons &&
	     answer->stop != STOP_FRAME_LIMIT))
		return judgement_of(VERDICT_CHANGED_ANSWER, difference.frame);
	return judgement_of(VERDICT_PASS, 0);
}

bool rig_stream(struct rig *rig, const struct mutation *mutations, size_t count,
		struct outcome *outcome, struct fc_error *err)
{
	g_autoptr(GPtrArray) answers = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_set_size(answers, (int)count);
	/* Bad samples may fail, and must not keep the good ones after them from being sent. */
	if (!exchange((struct exchange){rig, mutations, count, false, keep_answer, answers->pdata,
					.max_failures = 4 * MAX_FAILURES},
		      count, err))
		return false;
	for (size_t i = 0; i < count && answers->pdata[i]; i++) {
		const struct mutation *mutation = &mutations[i];
		const struct answer *answer = answers->pdata[i];
		const bool is_bad = mutation_harm(mutation, rig->how.arch) != HARM_NONE &&
				    !mutation_find(mutation, OP_WIPE_CFI);

		if (is_bad && answer->kind == ANSWER_FRAMES)
			continue;
		const struct answer *cold = rig_cold_answer(rig, mutation, err);

		if (!cold)
			return false;
		/* What fails from a cold start too is the finding of its own case. */
		if (cold->kind != ANSWER_FRAMES)
			continue;
		const struct judgement judgement = judge_against_cold(rig, mutation, cold, answer);

		outcome_add(outcome, i, &judgement, answer, cold);
	}
	return true;
}

static void take_survival(struct exchange *x, size_t index, UNUSED const struct probe *probe,
			  const struct answer *answer)
{
	const struct judgement judgement = judge_survival(answer);

	outcome_add(x->context, index, &judgement, answer, NULL);
}

bool rig_soak(struct rig *rig, const struct mutation *mutations, size_t count, size_t total,
	      struct outcome *outcome, struct fc_error *err)
{
	return exchange((struct exchange){rig, mutations, count, false, take_survival, outcome,
					  .max_failures = 1},
			total, err);
}
