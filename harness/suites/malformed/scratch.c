#include "harness/suites/malformed/scratch.h"

#include <inttypes.h>

#include "harness/checker/step.h"
#include "harness/suites/malformed/cases.h"

/* The marked registers of the input that the answer has in FRAME. */
static struct regset reported(const struct trial *trial, size_t frame, struct regs *regs)
{
	if (frame >= trial->answer->frame_count)
		return (struct regset){0};
	answer_frame_regs(&trial->answer->frames[frame], trial->how.arch, regs);
	return regset_and(regs->known,
			  regset_and(marked_regs(trial->how.arch), trial->input->view.regs));
}

static struct judgement judge_first(UNUSED const struct experiment *experiment,
				    const struct trial *trial)
{
	struct regs regs;
	const struct regset given = reported(trial, 0, &regs);
	struct judgement judgement = {.verdict =
					      regset_any(given) ? VERDICT_PASS : VERDICT_NOT_RUN};

	regset_each (reg, given) {
		if (regs.value[reg] != scratch_mark(reg))
			judgement_add_fault(&judgement, VERDICT_WRONG_REGISTER, 0, reg);
	}
	return judgement;
}

static struct judgement judge_caller(const struct experiment *experiment, const struct trial *trial)
{
	struct stepper stepper;
	struct regs regs;

	stepper_init(&stepper, &experiment->checker, trial->sample);
	const struct step *step = stepper_next(&stepper);

	if (!regset_any(reported(trial, 0, &regs)) || trial->answer->frame_count < 2 ||
	    trial->sample->frame_count < 2 || trial->sample->frames[1]->interrupted || !step ||
	    step->status != ROW_FOUND)
		return (struct judgement){.verdict = VERDICT_NOT_RUN};
	const struct regset unfounded = regset_minus(reported(trial, 1, &regs), step->derived);
	struct judgement judgement = {.verdict = VERDICT_PASS};

	regset_each (reg, unfounded) {
		if (regs.value[reg] == scratch_mark(reg))
			judgement_add_fault(&judgement, VERDICT_WRONG_REGISTER, 1, reg);
	}
	return judgement;
}

/* The register that the example is about. */
static int example_reg(const struct outcome *outcome)
{
	const int wanted = outcome->wanted_reg;

	return wanted >= 0 && regset_has(outcome->judgement.faults[VERDICT_WRONG_REGISTER], wanted)
		       ? wanted
		       : outcome->judgement.reg;
}

bool scratch_run(struct experiment *experiment, enum case_id id, GArray *script,
		 struct outcome *outcome, struct fc_error *err)
{
	const struct arch *arch = experiment->how.arch;
	struct regs regs;

	script_add(script, experiment, MUTATION({OP_MARK_SCRATCH}));
	script_add(script, experiment, MUTATION({OP_SHUFFLE, 1}, {OP_MARK_SCRATCH}));
	if (!experiment_ask(experiment, script,
			    id == CASE_SCRATCH_FIRST ? judge_first : judge_caller, outcome, err))
		return false;
	if (outcome->judgement.verdict != VERDICT_WRONG_REGISTER)
		return true;
	const int reg = example_reg(outcome);

	answer_frame_regs(&outcome->answer->frames[outcome->judgement.frame], arch, &regs);
	outcome_note(outcome, script, arch,
		     "%s is 0x%" PRIx64 " in the sample, and 0x%" PRIx64 " in %s",
		     arch->regs[reg].name, scratch_mark(reg), regs.value[reg],
		     id == CASE_SCRATCH_FIRST ? "frame 0"
					      : "frame 1, though a callee need not preserve it");
	return true;
}

void scratch_expect(struct reproducer *out, const struct arch *arch, const struct outcome *outcome)
{
	const int reg = example_reg(outcome);

	reproducer_line(out, "%s %zu %d %s 0x%" PRIx64 " 0x%" PRIx64,
			outcome->judgement.frame ? "not" : "maybe", outcome->judgement.frame,
			arch->regs[reg].dwarf, arch->regs[reg].name, scratch_mark(reg), UINT64_MAX);
}
