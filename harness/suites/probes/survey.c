#include "harness/suites/probes/survey.h"

#include "harness/scoring/charge.h"

struct survey {
	const struct probe_set *set;
	const struct unwinder *unwinder;
	struct requirement_outcomes *outcomes;
	GPtrArray *attempts;
	struct features settled;
	/* What keeps each from being asked. It is handed on even by one that has no probe here. */
	const struct requirement *obstacles[REQUIREMENT_COUNT];
};

/* The failed requirement that stands in the way of one of NEEDED, or NULL. */
static const struct requirement *obstacle_among(const struct survey *survey,
						const struct features *needed)
{
	features_each (id, needed) {
		if (survey->obstacles[id])
			return survey->obstacles[id];
	}
	return NULL;
}

/* Those that wait for nothing any more. */
static struct features next_wave(const struct survey *survey)
{
	struct features wave = {0}, waiting = survey->settled;

	for (guint i = 0; i < survey->set->probes->len; i++) {
		const struct probe *probe = survey->set->probes->pdata[i];

		if (!features_within(&probe->needs, &survey->settled))
			features_add(&waiting, probe->id);
	}
	for (int id = 0; id < REQUIREMENT_COUNT; id++) {
		if (!features_has(&waiting, id) &&
		    features_within(requirement_prerequisites(id), &survey->settled))
			features_add(&wave, id);
	}
	return wave;
}

/* Adds an attempt for each probe of WAVE that nothing stands in the way of. */
static void plan_wave(struct survey *survey, const struct features *wave, GPtrArray *attempts)
{
	features_each (id, wave) {
		struct features needed = *requirement_prerequisites(id);

		/* block_confounded() acts if it then fails alike. */
		features_each (other, requirement_prerequisites(id)) {
			if (requirement_is(id, ASKED_ANYWAY) &&
			    survey->outcomes->of[other].kind == OUTCOME_FAILED)
				needed = features_minus(needed, features_of(other));
		}
		survey->obstacles[id] = obstacle_among(survey, &needed);
	}
	for (guint i = 0; i < survey->set->probes->len; i++) {
		const struct probe *probe = survey->set->probes->pdata[i];
		struct requirement_outcome *outcome = &survey->outcomes->of[probe->id];

		if (!features_has(wave, probe->id))
			continue;
		const struct requirement *obstacle =
			survey->obstacles[probe->id] ?: obstacle_among(survey, &probe->needs);

		outcome->is_probed = true;
		if (obstacle && probe_is_declared(probe, survey->unwinder)) {
			outcome->kind = OUTCOME_BLOCKED;
			outcome->blocked_by = outcome->blocked_by ?: obstacle;
		} else {
			g_ptr_array_add(attempts, attempt_create(probe));
		}
	}
}

/* Of alternatives, those that fail are about some other requirement if one passes. */
static void drop_spare_alternatives(GPtrArray *attempts)
{
	struct features passed = {0};

	for (guint i = 0; i < attempts->len; i++) {
		const struct attempt *attempt = attempts->pdata[i];

		if (attempt->probe->is_alternative && attempt->result == ATTEMPT_PASSED)
			features_add(&passed, attempt->probe->id);
	}
	for (guint i = attempts->len; i-- > 0;) {
		const struct attempt *attempt = attempts->pdata[i];

		if (attempt->probe->is_alternative && attempt->result == ATTEMPT_FAILED &&
		    features_has(&passed, attempt->probe->id))
			g_ptr_array_remove_index(attempts, i);
	}
}

static void note_attempt(struct requirement_outcome *outcome, const struct attempt *attempt,
			 struct regset *faulty)
{
	static const enum outcome_kind kinds[] = {[ATTEMPT_UNDECLARED] = OUTCOME_NOT_DECLARED,
						  [ATTEMPT_LUCKY] = OUTCOME_NOT_EXERCISED,
						  [ATTEMPT_PASSED] = OUTCOME_MET,
						  [ATTEMPT_FAILED] = OUTCOME_FAILED};

	outcome->kind = MAX(outcome->kind, kinds[attempt->result]);
	outcome->blocked_by = outcome->kind == OUTCOME_BLOCKED ? outcome->blocked_by : NULL;
	for (guint i = 0; attempt->result == ATTEMPT_FAILED && i < attempt->trials->len; i++) {
		const struct trial *trial = &g_array_index(attempt->trials, struct trial, i);
		const struct judgement *judgement = &trial->judgement;

		outcome->symptoms |= (unsigned)trial->crashed_astray << SYMPTOM_FRAME;
		outcome->drops_frame |= judgement->verdict == VERDICT_SHORT &&
					trial->answer->frame_count + 1 == attempt->probe->frame;
		for (enum verdict verdict = 0; verdict < FAULT_KINDS; verdict++) {
			outcome->symptoms |= (unsigned)regset_any(judgement->faults[verdict])
					     << symptom_of(verdict);
			*faulty = regset_or(*faulty, judgement->faults[verdict]);
		}
	}
	outcome->right_regs = regset_minus(regset_or(outcome->right_regs, attempt->regs),
					   regset_or(*faulty, REGSET_PC_SP));
}

static bool ask_wave(struct survey *survey, struct subject *subject, const struct features *wave,
		     struct fc_error *err)
{
	g_autoptr(GPtrArray) attempts =
		g_ptr_array_new_with_free_func((GDestroyNotify)attempt_destroy);
	struct regset faulty[REQUIREMENT_COUNT] = {0};

	plan_wave(survey, wave, attempts);
	if (!attempts_make(subject, attempts, err))
		return false;
	drop_spare_alternatives(attempts);
	for (guint i = 0; i < attempts->len; i++) {
		const struct attempt *attempt = attempts->pdata[i];

		note_attempt(&survey->outcomes->of[attempt->probe->id], attempt,
			     &faulty[attempt->probe->id]);
	}
	features_each (id, wave) {
		const struct requirement_outcome *outcome = &survey->outcomes->of[id];

		survey->obstacles[id] = outcome->kind == OUTCOME_FAILED ? &requirements[id] : survey->obstacles[id] ?: outcome->blocked_by;
	}
	survey->settled = features_or(survey->settled, *wave);
	g_ptr_array_extend_and_steal(survey->attempts, g_steal_pointer(&attempts));
	return true;
}

/* Whether every fault in the probes of ID could be charged to OTHER as well. */
static bool is_explained_by(const struct survey *survey, int id, int other)
{
	for (guint i = 0; i < survey->attempts->len; i++) {
		const struct attempt *attempt = survey->attempts->pdata[i];

		if ((int)attempt->probe->id != id || attempt->result != ATTEMPT_FAILED)
			continue;
		if (!probe_may_fail_for(attempt->probe, other))
			return false;
		for (guint k = 0; k < attempt->causes->len; k++) {
			if (!requirement_explains(survey->outcomes, other,
						  &g_array_index(attempt->causes, struct fault, k)))
				return false;
		}
	}
	return true;
}

static void block(struct survey *survey, int id, int by)
{
	struct requirement_outcome *outcomes = survey->outcomes->of;

	outcomes[id] = (struct requirement_outcome){
		.kind = OUTCOME_BLOCKED, .is_probed = true, .blocked_by = &requirements[by]};
	for (int other = 0; other < REQUIREMENT_COUNT; other++) {
		if (outcomes[other].blocked_by == &requirements[id])
			outcomes[other].blocked_by = &requirements[by];
	}
	for (guint i = survey->attempts->len; i-- > 0;) {
		if ((int)((struct attempt *)survey->attempts->pdata[i])->probe->id == id)
			g_ptr_array_remove_index(survey->attempts, i);
	}
}

/* A probe's step may have a feature that is no prerequisite. If that fails by itself, the probe
 * proves nothing. */
static void block_confounded(struct survey *survey)
{
	const struct requirement_outcome *outcomes = survey->outcomes->of;

	for (int id = 0; id < REQUIREMENT_COUNT; id++) {
		for (int other = 0;
		     outcomes[id].kind == OUTCOME_FAILED && other < REQUIREMENT_COUNT; other++) {
			if (other != id && outcomes[other].kind == OUTCOME_FAILED &&
			    is_explained_by(survey, id, other) &&
			    !is_explained_by(survey, other, id))
				block(survey, id, other);
		}
	}
}

bool survey_take(struct subject *subject, const struct probe_set *set,
		 struct requirement_outcomes *outcomes, GPtrArray *attempts, struct fc_error *err)
{
	struct survey survey = {.set = set,
				.unwinder = subject->unwinder,
				.outcomes = outcomes,
				.attempts = attempts};

	for (struct features wave; wave = next_wave(&survey), features_any(&wave);) {
		if (!ask_wave(&survey, subject, &wave, err))
			return false;
	}
	for (int id = 0; id < REQUIREMENT_COUNT; id++) {
		if (!features_has(&survey.settled, id))
			return error_set(err,
					 "the probes for %s need each other, which keeps %s "
					 "waiting; mend their 'needs'",
					 outcomes->arch->name, requirements[id].name);
	}
	block_confounded(&survey);
	outcomes->is_probed = true;
	return true;
}
