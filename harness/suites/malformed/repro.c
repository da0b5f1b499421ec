/*
 * Only the one fault is tested, so that mending it is enough to pass. But saying nothing must never
 * pass: where a damaged input allows that, the undamaged one goes first, with its true pcs.
 */
#include "harness/suites/malformed/repro.h"

#include "harness/reproducer/reproducer.h"
#include "harness/suites/malformed/example.h"
#include "harness/suites/malformed/forgery.h"
#include "harness/suites/malformed/form_limits.h"
#include "harness/suites/malformed/leaks.h"
#include "harness/suites/malformed/queries.h"
#include "harness/suites/malformed/scratch.h"
#include "harness/suites/malformed/streams.h"

static struct mutated *write_input(struct reproducer *out, const struct experiment *experiment,
				   const struct mutation *mutation)
{
	struct mutated *mutated = mutated_create(experiment->sample, &experiment->how, mutation);
	g_autofree char *words = mutation_text(mutation, experiment->how.arch);

	reproducer_line(out, "# mutation %s", words);
	if (mutation_find(mutation, OP_NEW_PROCESS))
		reproducer_exit(out, mutated->input.message.pid);
	reproducer_input(out, &mutated->input.message);
	reproducer_space(out, mutated->input.message.pid, mutated->space);
	return mutated;
}

/* WORD, unless NULL, is a line that goes before the call. If ALONE, its process then ends. */
static void write_call(struct reproducer *out, const struct experiment *experiment,
		       const struct mutation *mutation, const char *word, bool alone)
{
	AUTO(mutated) mutated = write_input(out, experiment, mutation);

	if (word)
		reproducer_line(out, "%s", word);
	reproducer_call(out, &mutated->input.message);
	if (alone)
		reproducer_exit(out, mutated->input.message.pid);
}

/* With the evidence for that input. It has a copy of ANSWER. */
static struct trial trial_with(const struct experiment *experiment, struct mutated *mutated,
			       const struct answer *answer)
{
	struct trial trial = trial_of(experiment->sample, &experiment->how);

	trial.input = &mutated->input;
	trial_present(&trial, NULL, NULL);
	trial.answer = answer_copy(answer);
	return trial;
}

static void write_undamaged(struct reproducer *out, const struct experiment *experiment,
			    const struct answer *answer)
{
	AUTO(mutated) whole = write_input(out, experiment, &(struct mutation){0});
	__attribute__((cleanup(trial_deinit))) struct trial trial =
		trial_with(experiment, whole, answer);

	reproducer_true_pcs(out, &trial, SIZE_MAX);
	reproducer_call(out, &whole->input.message);
	reproducer_exit(out, whole->input.message.pid);
}

/* The first frame in which REG is false, or if LOST unknown, without an excuse. */
static size_t faulty_frame(const struct trial *trial, const struct arch_support *support, int reg,
			   bool lost)
{
	const size_t count = MIN(trial->answer->frame_count, trial->sample->frame_count);
	struct regs regs;

	for (size_t i = 0; i < count; i++) {
		const struct true_frame *truth = trial->sample->frames[i];
		const enum evidence_kind obstacle =
			obstacle_to(&trial->evidence.ways[i]->obstacles, regset_of(reg));

		answer_frame_regs(&trial->answer->frames[i], trial->how.arch, &regs);
		if (!regset_has(regset_minus(truth->regs.known, truth->violated), reg))
			continue;
		if (regset_has(regs.known, reg)
			    ? !lost &&
				      (regs.value[reg] ^ truth->regs.value[reg]) &
					      support->masks[reg] &&
				      (obstacle == EVIDENCE_COMPLETE ||
				       obstacle == EVIDENCE_OUTSIDE_SAMPLE)
			    : lost && obstacle == EVIDENCE_COMPLETE)
			return i;
	}
	return SIZE_MAX;
}

static void write_expectation(struct reproducer *out, const struct case_example *example,
			      const struct trial *trial, enum harm harm)
{
	const struct outcome *outcome = &example->outcome;
	const struct sample *sample = trial->sample;
	const size_t given = trial->answer->frame_count,
		     most = trial->input->message.frame_limit - 1;
	enum verdict verdict = outcome->judgement.verdict;
	int reg = outcome->judgement.reg;

	for (enum verdict kind = FAULT_KINDS; outcome->wanted_reg >= 0 && kind-- > 0;) {
		if (verdict_names_register(kind) &&
		    regset_has(outcome->judgement.faults[kind], outcome->wanted_reg)) {
			verdict = kind;
			reg = outcome->wanted_reg;
		}
	}
	const bool ends_early = verdict == VERDICT_SHORT || verdict == VERDICT_UNSUPPORTED;
	const size_t frame = ends_early ? given
			     : verdict_names_register(verdict)
				     ? faulty_frame(trial, example->experiment->support, reg,
						    verdict == VERDICT_LOST_REGISTER)
				     : SIZE_MAX;

	if (harm == HARM_NONE)
		reproducer_true_pcs(out, trial, frame);
	if (frame < sample->frame_count) {
		reg = ends_early ? REG_PC : reg;
		reproducer_value(out, frame, reg, sample->frames[frame]->regs.value[reg],
				 harm == HARM_NONE && frame < trial->evidence.first_obstructed &&
					 obstacle_to(&trial->evidence.ways[frame]->obstacles,
						     regset_of(reg)) == EVIDENCE_COMPLETE);
	}
	if (verdict == VERDICT_FALSE_END)
		reproducer_line(out, "frames %zu %zu 1", given + 1, most);
	else if (verdict == VERDICT_CHANGED_ANSWER)
		reproducer_line(out, "same");
	else if (frame == SIZE_MAX)
		reproducer_line(out, "frames 0 %zu 0",
				verdict == VERDICT_EXTRA_FRAME ? sample->frame_count : most);
}

static void write_single(struct reproducer *out, const struct case_example *example,
			 const struct mutation *mutation)
{
	const struct experiment *experiment = example->experiment;
	const struct mutation masked = MUTATION({OP_MASK, plain_perf_mask(experiment->how.arch)});

	if (example->outcome.judgement.verdict == VERDICT_CHANGED_ANSWER)
		write_call(out, experiment,
			   mutation_find(mutation, OP_MASK) ? &masked : &(struct mutation){0},
			   "remember", true);
	AUTO(mutated) mutated = write_input(out, experiment, mutation);
	__attribute__((cleanup(trial_deinit))) struct trial trial =
		trial_with(experiment, mutated, example->outcome.answer);

	write_expectation(out, example, &trial, mutation_harm(mutation, experiment->how.arch));
	reproducer_line(out, "show");
	reproducer_call(out, &mutated->input.message);
}

static void write_stream(struct reproducer *out, const struct case_example *example)
{
	const struct mutation *mutations = (const struct mutation *)example->script->data;
	const size_t last = example->outcome.index;
	const struct mutation cold = mutation_without_history(mutations[last]);

	write_call(out, example->experiment, &cold, "remember", true);
	for (size_t i = 0; i <= last; i++)
		write_call(out, example->experiment, &mutations[i], i == last ? "same\nshow" : NULL,
			   false);
}

/* One round to fill the caches, and the three that the program compares. */
static void write_leak(struct reproducer *out, const struct case_example *example)
{
	const GArray *script = example->script;

	for (int round = 0; round <= 3; round++) {
		reproducer_line(out, "mark");
		for (guint i = 0; i < script->len; i++)
			write_call(out, example->experiment,
				   &g_array_index(script, struct mutation, i), NULL, false);
		if (round)
			reproducer_line(out, "freed %u", script->len * LEAK_BYTES_A_SAMPLE);
	}
}

/* The same with the one input that leaks, each time in a process that then ends. */
static void write_lost_block(struct reproducer *out, const struct case_example *example,
			     const struct mutation *mutation)
{
	enum {
		LIVES = 8
	};
	struct mutation input = *mutation;
	const struct op *restart = mutation_find(&input, OP_NEW_PROCESS);

	if (restart)
		mutation_remove(&input, (unsigned)(restart - input.ops));
	for (int round = 0; round <= 3; round++) {
		reproducer_line(out, "mark");
		for (int i = 1; i <= LIVES * LEAK_CALLS; i++)
			write_call(out, example->experiment, &input, NULL, i % LEAK_CALLS == 0);
		if (round)
			reproducer_line(out, "freed %d", LIVES * SMALLEST_BLOCK_BYTES);
	}
}

static void write_scratch(struct reproducer *out, const struct case_example *example,
			  const struct mutation *mutation)
{
	AUTO(mutated) mutated = write_input(out, example->experiment, mutation);

	scratch_expect(out, mutated->arch, &example->outcome);
	reproducer_line(out, "frames %zu %u 0\nshow", example->outcome.judgement.frame + 1,
			mutated->input.message.frame_limit);
	reproducer_call(out, &mutated->input.message);
}

static void write_file_word(struct reproducer *out, const struct case_example *example,
			    const struct mutation *mutation)
{
	AUTO(mutated) mutated = write_input(out, example->experiment, mutation);

	reproducer_value(out, 1, REG_PC, forged_file_pc(mutated->arch), false);
	reproducer_line(out, "frames 2 %u 1\nshow", mutated->input.message.frame_limit);
	reproducer_call(out, &mutated->input.message);
}

static void write_limit(struct reproducer *out, const struct case_example *example,
			const struct mutation *mutation)
{
	AUTO(mutated) mutated = write_input(out, example->experiment, mutation);

	form_limits_expect(out, mutated->arch);
	reproducer_call(out, &mutated->input.message);
}

bool case_reproduce(struct reproducer *out, const struct question *question, struct fc_error *err)
{
	AUTO(case_example) example = case_example_find(question, err);

	if (!example)
		return false;
	struct experiment *experiment = example->experiment;
	const enum verdict verdict = example->outcome.judgement.verdict;

	if (verdict >= VERDICT_PASS || verdict == VERDICT_BAD_GUESS)
		return error_set(err, "there is no finding here; copy --sample and --case from a "
				      "report of 'check'");
	if (case_is_of_scale(example->test))
		return error_set(err, "a time gets no reproducer; profile the adapter while "
				      "'framecheck explain' runs this case");
	reproducer_line(out, "# %s: %s on %s, in the case %s", experiment->unwinder->name,
			verdict_names[verdict], experiment->how.arch->name, example->test->name);
	if (verdict == VERDICT_WRONG_QUERY) {
		queries_reproduce(out, experiment, example->test);
		return true;
	}
	const struct baseline *baseline = experiment_baseline(experiment, false, err);
	const struct mutation *mutation =
		&g_array_index(example->script, struct mutation, example->outcome.index);

	if (!baseline)
		return false;
	if (!baseline_is_usable(baseline))
		reproducer_line(out, "must-support");
	else if (case_is_stream(example->test) || mutation_find(mutation, OP_IN_FILE) ||
		 mutation_harm(mutation, experiment->how.arch) != HARM_NONE)
		write_undamaged(out, experiment, baseline->answer);
	if (case_is_of_leaks(example->test))
		write_lost_block(out, example, mutation);
	else if (verdict == VERDICT_LEAK)
		write_leak(out, example);
	else if (verdict == VERDICT_SILENT_FAILURE)
		write_call(out, example->experiment, mutation, "names-error\nshow", false);
	else if (case_is_of_scratch(example->test))
		write_scratch(out, example, mutation);
	else if (case_is_stream(example->test))
		write_stream(out, example);
	else if (case_id(example->test) == CASE_FORM_LIMITS)
		write_limit(out, example, mutation);
	else if (case_id(example->test) == CASE_FILE_FALLBACK)
		write_file_word(out, example, mutation);
	else
		write_single(out, example, mutation);
	return true;
}
