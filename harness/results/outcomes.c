#include "harness/results/outcomes.h"

const char *const outcome_names[OUTCOME_KINDS] = {"not exercised", "not declared", "blocked", "met",
						  "failed"};

const char *const symptom_names[SYMPTOM_KINDS] = {
	"no answer", "refusals", "wrong or missing frames", "wrong registers", "lost registers",
	"faults",    "doubts"};

enum symptom symptom_of(enum verdict verdict)
{
	switch (verdict) {
	case VERDICT_UNSUPPORTED:
		return SYMPTOM_REFUSAL;
	case VERDICT_RUNAWAY:
	case VERDICT_WRONG_FRAME:
	case VERDICT_EXTRA_FRAME:
	case VERDICT_SHORT:
		return SYMPTOM_FRAME;
	case VERDICT_WRONG_REGISTER:
		return SYMPTOM_WRONG_REGISTER;
	case VERDICT_LOST_REGISTER:
		return SYMPTOM_LOST_REGISTER;
	case VERDICT_DOUBT:
		return SYMPTOM_DOUBT;
	default:
		return verdict_is_fatal(verdict) ? SYMPTOM_NO_ANSWER : SYMPTOM_OTHER;
	}
}

bool outcome_is_listed(const struct requirement_outcomes *outcomes, enum requirement_id id)
{
	return outcomes->of[id].kind != OUTCOME_NOT_EXERCISED || outcomes->of[id].faults ||
	       requirement_applies(&requirements[id], outcomes->arch);
}

struct core_score outcomes_core_score(const struct requirement_outcomes *outcomes)
{
	struct core_score score = {0};

	for (int id = 0; outcomes && id < REQUIREMENT_COUNT; id++) {
		const struct requirement_outcome *outcome = &outcomes->of[id];

		if (outcome->is_probed && requirements[id].level == LEVEL_CORE) {
			score.asked += outcome->kind >= OUTCOME_BLOCKED;
			score.met += outcome->kind == OUTCOME_MET;
		}
	}
	return score;
}
