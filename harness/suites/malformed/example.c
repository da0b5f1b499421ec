#include "harness/suites/malformed/example.h"

#include <inttypes.h>

#include "harness/report/explain.h"

struct case_example *case_example_find(const struct question *question, struct fc_error *err)
{
	const char *mutation = question->recording->mutation;
	const struct arch *arch = question->recording->arch;
	AUTO(case_example) w = g_new(struct case_example, 1);
	struct mutation saved = {0};

	*w = (struct case_example){
		.test = question->test,
		.experiment =
			experiment_create(question->subject, question->recording, question->sample),
		.script = script_create()};
	outcome_init(&w->outcome, question->reg);
	if (mutation && !mutation_parse(&saved, mutation, arch, err))
		return NULL;
	if (mutation || !question->test) {
		/* A finding of the replay suite: its layout holds, and its whole perf mask. */
		if (!mutation && question->layout == LAYOUT_PERF)
			saved = MUTATION({OP_MASK, arch_perf_mask(arch)}, {OP_FIRST_CALL});
		else if (!mutation && w->experiment->how.layout != LAYOUT_PERF)
			w->experiment->how.layout = question->layout;
		w->test = mutation_case(&saved, arch);
		script_add(w->script, w->experiment, saved);
		if (!experiment_try(w->experiment, &saved, w->script->len, &w->outcome, err))
			return NULL;
	} else if (!case_run(w->experiment, w->test, w->script, &w->outcome, err)) {
		return NULL;
	}
	if (w->outcome.all.verdict != VERDICT_NOT_RUN)
		return g_steal_pointer(&w);
	error_format(err,
		     "case %s does not apply to %s on this sample; copy a finding's command from "
		     "'check'",
		     w->test->name, question->subject->unwinder->name);
	return NULL;
}

void case_example_destroy(struct case_example *example)
{
	if (!example)
		return;
	experiment_destroy(example->experiment);
	g_array_unref(example->script);
	outcome_deinit(&example->outcome);
	g_free(example);
}

static void print_answer(FILE *out, const char *title, const struct answer *answer,
			 const struct arch *arch)
{
	enum {
		SHOWN_FRAMES = 12
	};
	struct regs regs;

	if (!answer || answer->kind != ANSWER_FRAMES)
		return;
	fprintf(out, "\n%s: %zu frames, then %s\n", title, answer->frame_count,
		stop_reason_names[answer->stop]);
	for (size_t i = 0; i < MIN(answer->frame_count, SHOWN_FRAMES); i++) {
		answer_frame_regs(&answer->frames[i], arch, &regs);
		fprintf(out, "  #%zu", i);
		regset_each (reg, regs.known)
			fprintf(out, " %s=0x%" PRIx64, arch->regs[reg].name, regs.value[reg]);
		fputc('\n', out);
	}
}

static void print_example(FILE *out, const struct case_example *example, const char *recording)
{
	const struct outcome *outcome = &example->outcome;
	const struct experiment *experiment = example->experiment;
	const enum verdict verdict = outcome->judgement.verdict;
	const struct requirement *rule = rule_broken(example->test, verdict);
	g_autofree char *detail = outcome_detail(outcome, example->script, experiment->how.arch);

	fprintf(out, "Case %s, %" PRIu64 " inputs: %s\nRule %s (%s): %s\n", example->test->name,
		outcome->inputs, verdict_names[verdict], rule->name, rule_source_name(rule),
		rule->text);
	explain_detail(out, detail);
	if (verdict == VERDICT_PASS || !outcome->answer)
		return;
	if (!verdict_names_register(verdict) || case_is_of_scratch(example->test)) {
		print_answer(out, case_is_stream(example->test) ? "From a cold start" : "Undamaged",
			     outcome->expected, experiment->how.arch);
		print_answer(out, "With the mutation", outcome->answer, experiment->how.arch);
		return;
	}
	AUTO(mutated)
	mutated = mutated_create(experiment->sample, &experiment->how,
				 &g_array_index(example->script, struct mutation, outcome->index));
	struct trial trial = trial_of(experiment->sample, &experiment->how);

	trial.input = &mutated->input;
	trial.how.layout = mutated->input.message.perf_abi ? LAYOUT_PERF : trial.how.layout;
	trial_present(&trial, NULL, NULL);
	trial.support = experiment->support;
	trial.answer = answer_copy(outcome->answer);
	trial.judgement = outcome->judgement;
	fputc('\n', out);
	explain(out, &trial,
		outcome->wanted_reg >= 0 ? outcome->wanted_reg : outcome->judgement.reg,
		experiment->unwinder, recording);
	trial_deinit(&trial);
}

bool case_explain(FILE *out, const struct question *question, struct fc_error *err)
{
	AUTO(case_example) example = case_example_find(question, err);

	if (example)
		print_example(out, example, question->recording->path);
	return example;
}
