#include "harness/scoring/charge.h"

static bool shows(const struct requirement_outcome *outcome, enum symptom symptom)
{
	return outcome->kind == OUTCOME_FAILED && outcome->symptoms >> symptom & 1;
}

static bool fails_alike(const struct requirement_outcome *outcome, const struct fault *fault)
{
	return shows(outcome, symptom_of(fault->verdict)) &&
	       (!fault_is_of_registers(fault) ||
		regset_any(regset_minus(fault->regs, outcome->right_regs)));
}

/* Where a step's rules cannot be followed, a fallback may find the frame by luck, but not its
 * registers. Other rules than the step's may get past wrong CFI, find an end, or read outside the
 * stack. And a wrong frame may end in a crash. */
static bool fails_but_for_luck(const struct requirement_outcome *outcome, const struct fault *fault)
{
	return (fault_is_of_registers(fault) || fault->is_astray ||
		fault->verdict == VERDICT_DOUBT || fault->is_self_evident) &&
	       shows(outcome, SYMPTOM_FRAME);
}

bool requirement_explains(const struct requirement_outcomes *outcomes, int id,
			  const struct fault *fault)
{
	return features_has(&fault->features, id) && (fails_alike(&outcomes->of[id], fault) ||
						      fails_but_for_luck(&outcomes->of[id], fault));
}

/* The checker names these wherever a step needs them. */
static bool is_always_named(int id)
{
	return (id >= REQ_CFA_BY_SP && id <= REQ_CFA_NEGATE_RA_STATE_WITH_PC) ||
	       requirement_is(id, IN_EVERY_FIRST_STEP);
}

/* A false rule may as well name a slot outside the stack, or none. */
static bool misses_slot(const struct requirement_outcome *outcome, const struct fault *fault)
{
	return fault->verdict == VERDICT_LOST_REGISTER && shows(outcome, SYMPTOM_WRONG_REGISTER);
}

/* Whether the probes got some of the fault's registers right, so that those have another cause. */
static bool explains_a_part(const struct requirement_outcome *outcome, const struct fault *fault)
{
	return fault_is_of_registers(fault) &&
	       regset_any(regset_and(fault->regs, outcome->right_regs));
}

/* How well a requirement that the step needs accounts for the fault. */
enum fit {
	FIT_NONE,
	FIT_SOME_REGISTERS,
	FIT_BUT_FOR_LUCK,
	FIT_ALIKE,
};

static enum fit fit_of(int id, const struct fault *fault,
		       const struct requirement_outcomes *outcomes)
{
	const struct requirement_outcome *outcome = &outcomes->of[id];

	if (fails_alike(outcome, fault) && !explains_a_part(outcome, fault))
		return FIT_ALIKE;
	if (fails_but_for_luck(outcome, fault) || misses_slot(outcome, fault))
		return FIT_BUT_FOR_LUCK;
	return fails_alike(outcome, fault) ? FIT_SOME_REGISTERS : FIT_NONE;
}

/* What needs a requirement needs its prerequisites, though the checker does not name them all. */
static struct features unnamed_needs(const struct features *named)
{
	const struct features all = with_all_prerequisites(*named);
	struct features unnamed = {0};

	features_each (id, &all) {
		if (!is_always_named(id))
			features_add(&unnamed, id);
	}
	return features_minus(unnamed, *named);
}

/* The best fit. Of equals, one that finds the entry, and then the first, the more particular. */
static const struct requirement *charge_among(const struct features *needed, struct fault *fault,
					      const struct requirement_outcomes *outcomes)
{
	const struct requirement *found = NULL;
	int best = 0;

	features_each (id, needed) {
		const enum fit fit = fit_of(id, fault, outcomes);
		const int rank = fit ? 2 * (int)fit + requirement_is(id, FINDS_ENTRY) : 0;

		fault->has_rival_cause |= rank && best;
		found = rank > best ? &requirements[id] : found;
		best = MAX(best, rank);
	}
	return found;
}

static const struct requirement *charge_step(const struct features *named, struct fault *fault,
					     const struct requirement_outcomes *outcomes)
{
	const struct requirement *found = charge_among(named, fault, outcomes);

	if (found)
		return found;
	const struct features unnamed = unnamed_needs(named);

	return charge_among(&unnamed, fault, outcomes);
}

/* Some unwinders report a frame only once its own step has worked. Their probes show that. */
static const struct requirement *charge_lookahead(struct fault *fault,
						  const struct requirement_outcomes *outcomes)
{
	struct features dropping = {0};

	features_each (id, &fault->next_step) {
		if (outcomes->of[id].drops_frame)
			features_add(&dropping, id);
	}
	return charge_among(&dropping, fault, outcomes);
}

static const struct requirement *charge_unseen(struct fault *fault, const struct trial *trial,
					       const struct requirement_outcomes *outcomes)
{
	const struct features unseen = fault_unseen_features(fault, trial);

	return charge_among(&unseen, fault, outcomes);
}

/* A fault that says what it breaks is the step's, unless that requirement's probe failed alike. */
static const struct requirement *charge_of(struct fault *fault, const struct trial *trial,
					   const struct requirement_outcomes *outcomes)
{
	if (!fault->is_self_evident && !outcomes)
		return NULL;
	if (!fault->is_self_evident)
		return charge_step(&fault->features, fault, outcomes)
			       ?: charge_lookahead(fault, outcomes)
			       ?: charge_unseen(fault, trial, outcomes);
	const int id = features_next(&fault->features, 0);
	const enum outcome_kind own = outcomes ? outcomes->of[id].kind : OUTCOME_NOT_EXERCISED;
	const struct requirement *found =
		own >= OUTCOME_BLOCKED && !shows(&outcomes->of[id], symptom_of(fault->verdict))
			? charge_step(&fault->step, fault, outcomes)
			: NULL;

	return found || own == OUTCOME_MET ? found : &requirements[id];
}

void faults_charge(GArray *faults, const struct trial *trial,
		   const struct requirement_outcomes *outcomes)
{
	const struct requirement *went_astray = NULL;

	for (guint i = 0; i < faults->len; i++) {
		struct fault *fault = &g_array_index(faults, struct fault, i);

		fault->charge = fault->cause >= 0
					? g_array_index(faults, struct fault, fault->cause).charge
					: charge_of(fault, trial, outcomes);
		if (fault->verdict == VERDICT_WRONG_FRAME)
			went_astray = fault->charge;
		/* Its walks end otherwise, so this one does not for its wrong frame. */
		if (fault->verdict == VERDICT_RUNAWAY && !fault->charge)
			fault->charge = went_astray;
	}
}

struct requirement_outcomes *outcomes_without_known(const struct requirement_outcomes *outcomes)
{
	struct requirement_outcomes *news = NULL;

	for (int id = 0; outcomes && !news && id < REQUIREMENT_COUNT; id++)
		news = outcomes->of[id].fails_anew ? g_memdup2(outcomes, sizeof(*outcomes)) : NULL;
	for (int id = 0; news && id < REQUIREMENT_COUNT; id++) {
		if (news->of[id].kind == OUTCOME_FAILED && !news->of[id].fails_anew)
			news->of[id].kind = OUTCOME_BLOCKED;
	}
	return news;
}

const struct requirement *charge_anew(struct fault fault, const struct trial *trial,
				      const struct requirement_outcomes *news)
{
	const struct requirement *found =
		news && !fault.excused ? charge_of(&fault, trial, news) : NULL;

	return found && news->of[found - requirements].fails_anew ? found : fault.charge;
}
