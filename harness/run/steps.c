#include "harness/run/steps.h"

#include "harness/run/faults.h"

/* Most steps are like many others, and are taken apart only once. It is hashed as bytes. */
struct step_kind {
	struct features features;
	struct regset derived, saved;
	struct regset allowed, declared,
		passed; /* the last has the pc if the frame was found by rule */
	const struct unusual_rule *unusual;
};

struct counted_kind {
	struct step_kind kind;
	const struct step_facts *facts;
	const struct checker *checker;
	uint64_t count;
};

struct step_counter {
	struct cell cell;
	GHashTable *kinds; /* a set of struct counted_kind */
	/* For the requirements that no rule is behind. */
	uint64_t direct[STEP_FATES][REQUIREMENT_COUNT];
};

static guint kind_hash(const void *kind)
{
	return hash_words(kind, sizeof(struct step_kind));
}

static gboolean kind_equal(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct step_kind)) == 0;
}

struct step_counter *step_counter_create(const struct cell *cell)
{
	struct step_counter *counter = g_new0(struct step_counter, 1);

	counter->cell = *cell;
	counter->kinds = g_hash_table_new_full(kind_hash, kind_equal, g_free, NULL);
	return counter;
}

void step_counter_destroy(struct step_counter *counter)
{
	if (counter)
		g_hash_table_unref(counter->kinds);
	g_free(counter);
}

static void count_direct(struct step_counter *counter, int id, bool declared, bool passed)
{
	counter->direct[!declared ? STEPS_UNDECLARED : passed ? STEPS_PASSED : STEPS_OFFERED][id]++;
}

static void count_case(struct step_counter *counter, const struct trial *trial,
		       const struct setting *test)
{
	static const enum verdict probes[] = {VERDICT_CRASH, VERDICT_FALSE_END,
					      VERDICT_CHANGED_ANSWER};
	const struct judgement *judgement = &trial->judgement;
	struct features rules = {0}, broken = {0};

	for (size_t i = 0; i < ARRAY_LEN(probes); i++)
		features_add(&rules, (int)(rule_broken(test, probes[i]) - requirements));
	for (enum verdict verdict = 0; verdict < VERDICT_BAD_GUESS; verdict++) {
		if (regset_any(judgement->faults[verdict]))
			features_add(&broken, (int)(rule_broken(test, verdict) - requirements));
	}
	features_each (id, &rules)
		count_direct(counter, id, judgement->verdict != VERDICT_NOT_RUN,
			     !features_has(&broken, id) && !verdict_is_fatal(judgement->verdict));
}

/* What the marks say of one frame. */
struct frame_outcome {
	struct regset faulty;
	unsigned verdicts;
};

static struct frame_outcome take_marks(const GArray *marks, guint *next, size_t frame)
{
	struct frame_outcome outcome = {0};

	for (;
	     marks && *next < marks->len && g_array_index(marks, struct mark, *next).frame == frame;
	     ++*next) {
		const struct mark *mark = &g_array_index(marks, struct mark, *next);

		outcome.verdicts |= 1U << mark->verdict;
		if (mark->verdict < VERDICT_WRONG_FLAG && mark->verdict != VERDICT_FALSE_END)
			outcome.faulty = regset_or(outcome.faulty, mark->regs);
	}
	return outcome;
}

static void count_step(struct step_counter *counter, const struct trial *trial, size_t frame,
		       struct regset faulty)
{
	const struct step_facts *facts = &trial->evidence.facts[frame];
	const bool is_end = frame == trial->sample->frame_count;
	const struct regset allowed =
		is_end ? regset_of(REG_PC)
		       : regset_minus(regs_judged_in(trial->sample->frames[frame], &trial->checker,
						     &(struct arch_support){.regs = REGSET_ALL}),
				      obstructed_regs(&trial->evidence.frames[frame]));
	const struct regset declared =
		trial->support ? regset_and(allowed, trial->support->regs) : (struct regset){0};
	const bool found = frame < trial->marks.unguessed_frames + is_end &&
			   !regset_any(regset_and(faulty, REGSET_PC_SP));
	const struct step_kind kind = {
		.features = features_or(facts->common, layout_features(trial, frame)),
		.derived = facts->derived,
		.saved = facts->saved,
		.allowed = allowed,
		.declared = declared,
		.passed = found ? regset_minus(declared, faulty) : (struct regset){{0}},
		.unusual = facts->unusual};
	struct counted_kind *counted = g_hash_table_lookup(counter->kinds, &kind);

	if (!counted) {
		counted = g_memdup2(&(struct counted_kind){.kind = kind,
							   .facts = facts,
							   .checker = &trial->checker},
				    sizeof(*counted));
		g_hash_table_add(counter->kinds, counted);
	}
	counted->count++;
}

/* Where the input gives out, the right answer is to say so. */
static void count_restraint(struct step_counter *counter, const struct trial *trial, size_t frame,
			    const struct frame_outcome *outcome)
{
	const struct evidence *evidence = &trial->evidence;
	const struct step_facts *facts = &evidence->facts[frame];
	const struct arch_support *support = trial->support;
	const bool reached = trial->marks.right_frames >= MAX(frame, 1);
	const bool restrained = reached && !regset_any(regset_and(outcome->faulty,
								  evidence->frames[frame].outside));

	const bool can_tell = support && support->medium == MEDIUM_SAMPLE;

	if (regset_any(facts->beyond))
		count_direct(counter, REQ_OUTSIDE_STACK, can_tell, restrained);
	if (facts->needs_absent_register)
		count_direct(counter, REQ_ABSENT_REGISTER, can_tell, restrained);
	if (frame < MIN(evidence->first_obstructed, trial->sample->frame_count))
		count_direct(counter, REQ_INTERRUPTED_FLAG, support && support->marks_interrupted,
			     frame < trial->marks.unguessed_frames &&
				     !(outcome->verdicts >> VERDICT_WRONG_FLAG & 1));
	else if (evidence->kind == EVIDENCE_OUTSIDE_SAMPLE)
		count_direct(counter, REQ_STOP_REASON, support && support->gives_stop_reasons,
			     reached && !outcome->verdicts);
	else if (evidence->kind == EVIDENCE_BAD_CFI)
		count_direct(counter, REQ_WALK_ENDS, support,
			     reached && trial->judgement.verdict != VERDICT_RUNAWAY);
}

void step_counter_add(struct step_counter *counter, const struct trial *trial,
		      const struct setting *test)
{
	const struct evidence *evidence = &trial->evidence;
	guint next = 0;

	if (setting_is_case(counter->cell.setting))
		count_case(counter, trial, counter->cell.setting);
	for (unsigned kind = 0; kind < TABLE_KINDS; kind++) {
		if (!(evidence->table_kinds >> kind & 1) ||
		    tables_among(trial->checker.tables, 1U << kind))
			continue;
		const struct features unread = table_features(kind);

		features_each (id, &unread)
			count_direct(counter, id, false, false);
	}
	for (size_t frame = 0; !test && !trial->skipped && frame < evidence->count &&
			       frame <= evidence->first_obstructed;
	     frame++) {
		const struct frame_outcome outcome = take_marks(trial->marks.list, &next, frame);

		count_restraint(counter, trial, frame, &outcome);
		if (frame < evidence->first_obstructed)
			count_step(counter, trial, frame, outcome.faulty);
	}
}

static void report_kind(const struct counted_kind *counted, struct step_count steps,
			struct results *results)
{
	const struct step_kind *kind = &counted->kind;
	const struct regset regs[STEP_FATES] = {[STEPS_PASSED] = kind->passed,
						[STEPS_OFFERED] = kind->declared,
						[STEPS_UNDECLARED] = kind->allowed};

	steps.count = counted->count;
	steps.regs = regset_of(REG_PC);
	for (steps.fate = 0; steps.fate < STEP_FATES; steps.fate++) {
		if (!regset_any(regs[steps.fate]))
			continue;
		steps.features =
			features_or(kind->features, frame_features(counted->facts, counted->checker,
								   regs[steps.fate]));
		if (counted->facts->initial)
			features_add(&steps.features, REQ_SAMPLE_ACCEPTED);
		results_add_steps(results, &steps);
	}
	steps.fate = STEPS_PASSED;
	for (struct regset left = regset_minus(kind->passed, REGSET_PC_SP); regset_any(left);) {
		const struct rule_group group = facts_take(counted->facts, counted->checker, &left);

		steps.features = features_or(kind->features, group.features);
		steps.regs = group.regs;
		results_add_steps(results, &steps);
	}
}

void step_counter_report(const struct step_counter *counter, struct results *results)
{
	struct step_count steps = {.unwinder = counter->cell.unwinder,
				   .arch = counter->cell.arch,
				   .regs = regset_of(REG_PC)};
	struct counted_kind *counted;
	GHashTableIter iter;

	for (g_hash_table_iter_init(&iter, counter->kinds);
	     g_hash_table_iter_next(&iter, (void **)&counted, NULL);)
		report_kind(counted, steps, results);
	for (steps.fate = 0; steps.fate < STEP_FATES; steps.fate++) {
		for (int id = 0; id < REQUIREMENT_COUNT; id++) {
			steps.features = features_of(id);
			steps.count = counter->direct[steps.fate][id];
			if (steps.count)
				results_add_steps(results, &steps);
		}
	}
}
