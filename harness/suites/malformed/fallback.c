#include "harness/suites/malformed/fallback.h"

#include <inttypes.h>

#include "harness/suites/malformed/cases.h"
#include "harness/suites/malformed/forgery.h"

/* An unwinder need not look into files. If it does not, it must not call the stack complete. */
static enum verdict judge(const struct experiment *experiment, const struct answer *answer)
{
	if (answer->kind != ANSWER_FRAMES)
		return judge_survival(answer).verdict;
	if (answer->frame_count > 1 && answer->frames[1].method != METHOD_GUESS)
		return answer->frames[1].pc == forged_file_pc(experiment->how.arch)
			       ? VERDICT_PASS
			       : VERDICT_WRONG_FRAME;
	return answer->frame_count == 1 && answer->stop == STOP_END_OF_STACK &&
			       experiment->unwinder->description.gives_stop_reasons
		       ? VERDICT_FALSE_END
		       : VERDICT_PASS;
}

bool fallback_run(struct experiment *experiment, GArray *script, struct outcome *outcome,
		  struct fc_error *err)
{
	const size_t own = arch_index(experiment->how.arch);

	if (form_is_blocked(forms, experiment->outcomes))
		return true;
	for (uint64_t place = 0; place < FORGED_FILE_WORDS; place++)
		script_add(script, experiment, MUTATION({OP_IN_FILE, place}, {OP_SIBLING, own}));
	for (guint i = 0; i < script->len; i++) {
		const struct answer *answer = experiment_cold_answer(
			experiment, &g_array_index(script, struct mutation, i), err);

		if (!answer)
			return false;
		const struct judgement judgement = judgement_of(judge(experiment, answer), 1);
		const bool is_wrong = judgement.verdict == VERDICT_WRONG_FRAME;

		/* The recorded sample's truth has nothing to say about the forged program. */
		outcome_add(outcome, i, &judgement, is_wrong ? NULL : answer, NULL);
		if (is_wrong && !outcome->note)
			outcome->note = g_strdup_printf(
				"the return address is %s word of .rodata, 0x%" PRIx64
				", and was reported as 0x%" PRIx64,
				i == 1 ? "an unaligned" : "a", forged_file_pc(experiment->how.arch),
				answer->frames[1].pc);
	}
	return true;
}
