#include "harness/suites/malformed/form_limits.h"

#include "harness/suites/malformed/forgery.h"
#include "harness/suites/malformed/streams.h"

static uint64_t true_pc(const struct arch *arch, size_t frame)
{
	return frame ? arch_return_address(arch, forged_pc(frame)) : forged_pc(0);
}

static struct judgement judge(const struct experiment *experiment, const struct trial *trial)
{
	const struct answer *answer = trial->answer;

	for (size_t i = 0; i < answer->frame_count && answer->frames[i].method != METHOD_GUESS;
	     i++) {
		if (i == PROGRAM_FUNCTIONS ||
		    answer->frames[i].pc != true_pc(experiment->how.arch, i))
			return judgement_of(VERDICT_CHANGED_ANSWER, i);
	}
	return judgement_of(VERDICT_PASS, 0);
}

bool form_limits_run(struct experiment *experiment, GArray *script, struct outcome *outcome,
		     struct fc_error *err)
{
	write_forms(experiment, CASE_FORM_LIMITS, script);
	if (!experiment_ask(experiment, script, judge, outcome, err))
		return false;
	if (outcome->judgement.verdict == VERDICT_CHANGED_ANSWER)
		outcome_note(outcome, script, experiment->how.arch,
			     "frame %zu is none of the forged program's", outcome->judgement.frame);
	return true;
}

void form_limits_expect(struct reproducer *out, const struct arch *arch)
{
	for (size_t i = 0; i < PROGRAM_FUNCTIONS; i++)
		reproducer_value(out, i, REG_PC, true_pc(arch, i), false);
	reproducer_line(out, "frames 0 %d 0\nshow", PROGRAM_FUNCTIONS);
}
