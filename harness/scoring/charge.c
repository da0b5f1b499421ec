#include "harness/scoring/charge.h"

static bool shows(const struct requirement_outcome *outcome, enum symptom symptom)
{
	return outcome->kind == OUTCOME_FAILED && outcome->symptoms >> symptom & 1;
}

static bool is_of_registers(const struct fault *fault)
{
	return fault->verdict == VERDICT_WRONG_REGISTER || fault->verdict == VERDICT_LOST_REGISTER;
}

static bool fails_alike(const struct requirement_outcome *outcome, const struct fault *fault)
{
	return shows(outcome, symptom_of(fault->verdict)) &&
	       (!is_of_registers(fault) ||
		regset_any(regset_minus(fault->regs, outcome->right_regs)));
}

/* Where a step's rules cannot be followed, a fallback may find the frame by luck, but not its
 * registers. Other rules than the step's may get past wrong CFI, find an end, or read outside the
 * stack. And a wrong frame may end in a crash. */
static bool fails_but_for_luck(const struct requirement_outcome *outcome, const struct fault *fault)
{
	return (is_of_registers(fault) || fault->is_astray || fault->verdict == VERDICT_DOUBT ||
		fault->is_self_evident) &&
	       shows(outcome, SYMPTOM_FRAME);
}

bool requirement_explains(const struct requirement_outcomes *outcomes, int id,
			  const struct fault *fault)
{
	return features_has(&fault->features, id) && (fails_alike(&outcomes->of[id], fault) ||
						      fails_but_for_luck(&outcomes->of[id], fault));
}

/* The checker names these wherever a step needs them. */
static bool is_always_named(const struct requirement *requirement)
{
	return requirement >= &requirements[REQ_CFA_BY_SP] &&
	       requirement <= &requirements[REQ_CFA_NEGATE_RA_STATE_WITH_PC];
}

/* An instruction that leaves a false rule may as well name a slot outside the stack. */
static bool misses_slot(int id, const struct requirement_outcomes *outcomes,
			const struct fault *fault)
{
	return fault->verdict == VERDICT_LOST_REGISTER && is_always_named(&requirements[id]) &&
	       shows(&outcomes->of[id], SYMPTOM_WRONG_REGISTER);
}

/* Whether the probes got some of the fault's registers right, so that those have another cause. */
static bool explains_a_part(const struct requirement_outcome *outcome, const struct fault *fault)
{
	return is_of_registers(fault) && regset_any(regset_and(fault->regs, outcome->right_regs));
}

/* Of several, one that failed alike, and then the first, which is the more particular. */
static const struct requirement *charge_among(const struct features *needed,
					      const struct fault *fault,
					      const struct requirement_outcomes *outcomes)
{
	const struct requirement *found = NULL, *partly = NULL;

	features_each (id, needed) {
		if (fails_alike(&outcomes->of[id], fault)) {
			if (!explains_a_part(&outcomes->of[id], fault))
				return partly ?: &requirements[id];
			partly = partly ?: &requirements[id];
		}
		if (!found && (fails_but_for_luck(&outcomes->of[id], fault) ||
			       misses_slot(id, outcomes, fault)))
			found = &requirements[id];
	}
	found = found ?: partly;
	/* What needs a requirement needs its prerequisites, though not all of those are named. */
	features_each (id, needed) {
		const struct requirement *blocker = outcomes->of[id].blocked_by;

		if (!found && blocker && !is_always_named(blocker) &&
		    (fails_alike(&outcomes->of[blocker - requirements], fault) ||
		     fails_but_for_luck(&outcomes->of[blocker - requirements], fault)))
			found = blocker;
	}
	return found;
}

/* A fault that says what it breaks is the step's, unless that requirement has failed its own probe.
 */
static const struct requirement *charge_of(const struct fault *fault,
					   const struct requirement_outcomes *outcomes)
{
	if (!fault->is_self_evident)
		return outcomes ? charge_among(&fault->features, fault, outcomes) : NULL;
	const int id = features_next(&fault->features, 0);
	const enum outcome_kind own = outcomes ? outcomes->of[id].kind : OUTCOME_NOT_EXERCISED;
	const struct requirement *found = own == OUTCOME_MET || own == OUTCOME_BLOCKED
						  ? charge_among(&fault->step, fault, outcomes)
						  : NULL;

	return found || own == OUTCOME_MET ? found : &requirements[id];
}

void faults_charge(GArray *faults, const struct requirement_outcomes *outcomes)
{
	for (guint i = 0; i < faults->len; i++) {
		struct fault *fault = &g_array_index(faults, struct fault, i);

		fault->charge = fault->cause >= 0
					? g_array_index(faults, struct fault, fault->cause).charge
					: charge_of(fault, outcomes);
	}
}
