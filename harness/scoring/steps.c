#include "harness/scoring/steps.h"

#include "harness/base/hash.h"
#include "harness/scoring/faults.h"

/* How an answer did on the way to one frame. It has no padding, and is hashed as bytes. */
struct step_result {
	const struct way *way;
	const struct arch_support *support;
	struct regset faulty;
	uint32_t verdicts; /* a bit for each mark of the frame */
	uint8_t layout, evidence;
	uint8_t is_first; /* the frame is number 1, which may show the layout */
	uint8_t flags;	  /* of the bits below */
};

enum {
	REACHED = 1,	/* the frames before it were right */
	UNGUESSED = 2,	/* and it was too, with no guess so far */
	OBSTRUCTED = 4, /* the evidence ends here */
	AT_END = 8,	/* it stands for the end of the stack */
	RAN_AWAY = 16,
};

/* Most results are like many others, and are taken apart only once. */
struct counted_step_result {
	struct step_result step_result;
	const struct trial *trial; /* the first that had it, and where */
	size_t frame;
	uint64_t count;
};

struct step_counter {
	struct cell cell;
	GHashTable *step_results; /* a set of struct counted_step_result */
	GPtrArray *latest;	  /* the last trial's, from the outermost frame in; most recur */
	/* For the requirements that no rule is behind. */
	uint64_t direct[STEP_FATES][REQUIREMENT_COUNT];
};

static guint step_result_hash(const void *step_result)
{
	return hash_words(step_result, sizeof(struct step_result));
}

static gboolean step_result_equal(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct step_result)) == 0;
}

struct step_counter *step_counter_create(const struct cell *cell)
{
	struct step_counter *counter = g_new0(struct step_counter, 1);

	counter->cell = *cell;
	counter->step_results =
		g_hash_table_new_full(step_result_hash, step_result_equal, g_free, NULL);
	counter->latest = g_ptr_array_new();
	return counter;
}

void step_counter_destroy(struct step_counter *counter)
{
	if (!counter)
		return;
	g_hash_table_unref(counter->step_results);
	g_ptr_array_unref(counter->latest);
	g_free(counter);
}

static void count_direct(struct step_counter *counter, int id, bool declared, bool passed,
			 uint64_t count)
{
	counter->direct[!declared ? STEPS_UNDECLARED
			: passed  ? STEPS_PASSED
				  : STEPS_OFFERED][id] += count;
}

static void count_case(struct step_counter *counter, const struct trial *trial,
		       const struct setting *test)
{
	static const enum verdict kinds[] = {VERDICT_CRASH, VERDICT_FALSE_END,
					     VERDICT_CHANGED_ANSWER};
	const struct judgement *judgement = &trial->judgement;
	struct features rules = {0}, broken = {0};

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		features_add(&rules, (int)(rule_broken(test, kinds[i]) - requirements));
	for (enum verdict verdict = 0; verdict < VERDICT_BAD_GUESS; verdict++) {
		if (regset_any(judgement->faults[verdict]))
			features_add(&broken, (int)(rule_broken(test, verdict) - requirements));
	}
	features_each (id, &rules)
		count_direct(counter, id, judgement->verdict != VERDICT_NOT_RUN,
			     !features_has(&broken, id) && !verdict_is_fatal(judgement->verdict),
			     1);
}

/* *NEXT is the first of the trial's marks that no earlier frame has taken. */
static struct step_result step_result_to(const struct trial *trial, size_t frame, guint *next)
{
	const struct marks *marks = &trial->marks;
	const bool is_end = frame == trial->sample->frame_count;
	struct step_result step_result = {
		.way = trial->evidence.ways[frame],
		.support = trial->support,
		.layout = trial->how.layout,
		.evidence = trial->evidence.kind,
		.is_first = frame == 1,
		.flags = (marks->right_frames >= MAX(frame, 1) ? REACHED : 0) |
			 (frame < marks->unguessed_frames + is_end ? UNGUESSED : 0) |
			 (frame == trial->evidence.first_obstructed ? OBSTRUCTED : 0) |
			 (is_end ? AT_END : 0) |
			 (trial->judgement.verdict == VERDICT_RUNAWAY ? RAN_AWAY : 0)};

	for (; marks->list && *next < marks->list->len; ++*next) {
		const struct mark *mark = &g_array_index(marks->list, struct mark, *next);

		if (mark->frame != frame)
			break;
		step_result.verdicts |= 1U << mark->verdict;
		if (mark->verdict < VERDICT_WRONG_FLAG && mark->verdict != VERDICT_FALSE_END)
			step_result.faulty = regset_or(step_result.faulty, mark->regs);
	}
	return step_result;
}

static void count_step_result(struct step_counter *counter, const struct trial *trial, size_t frame,
			      guint *next)
{
	const struct step_result step_result = step_result_to(trial, frame, next);
	void **latest = &counter->latest->pdata[trial->evidence.count - 1 - frame];

	if (!*latest || !step_result_equal(*latest, &step_result))
		*latest = g_hash_table_lookup(counter->step_results, &step_result);
	if (!*latest) {
		*latest = g_memdup2(&(struct counted_step_result){.step_result = step_result,
								  .trial = trial,
								  .frame = frame},
				    sizeof(struct counted_step_result));
		g_hash_table_add(counter->step_results, *latest);
	}
	((struct counted_step_result *)*latest)->count++;
}

/* Where the input gives out, the right answer is to say so. */
static void count_restraint(struct step_counter *counter, const struct step_result *step_result,
			    uint64_t count)
{
	const struct way *way = step_result->way;
	const struct arch_support *support = step_result->support;
	const bool reached = step_result->flags & REACHED;
	const bool restrained =
		reached && !regset_any(regset_and(step_result->faulty, way->obstacles.outside));
	const bool can_tell = support && support->medium == MEDIUM_SAMPLE;

	if (regset_any(way->facts.beyond))
		count_direct(counter, REQ_OUTSIDE_STACK, can_tell, restrained, count);
	if (way->facts.needs_absent_register)
		count_direct(counter, REQ_ABSENT_REGISTER, can_tell, restrained, count);
	if (!(step_result->flags & (OBSTRUCTED | AT_END)))
		count_direct(counter, REQ_INTERRUPTED_FLAG, support && support->marks_interrupted,
			     step_result->flags & UNGUESSED &&
				     !(step_result->verdicts >> VERDICT_WRONG_FLAG & 1),
			     count);
	else if (step_result->evidence == EVIDENCE_OUTSIDE_SAMPLE)
		count_direct(counter, REQ_STOP_REASON, support && support->gives_stop_reasons,
			     reached && !step_result->verdicts, count);
	else if (step_result->evidence == EVIDENCE_BAD_CFI)
		count_direct(counter, REQ_WALK_ENDS, support,
			     reached && !(step_result->flags & RAN_AWAY), count);
}

void step_counter_add(struct step_counter *counter, const struct trial *trial,
		      const struct setting *test)
{
	const struct evidence *evidence = &trial->evidence;
	guint next = 0;

	if (counter->cell.setting->suite->derives_inputs)
		count_case(counter, trial, counter->cell.setting);
	if (counter->latest->len < evidence->count)
		g_ptr_array_set_size(counter->latest, (int)evidence->count);
	for (size_t frame = 0; !test && !trial->skipped && frame < evidence->count &&
			       frame <= evidence->first_obstructed;
	     frame++)
		count_step_result(counter, trial, frame, &next);
}

static void report_step_result(const struct counted_step_result *counted, struct step_count steps,
			       struct results *results)
{
	const struct step_result *step_result = &counted->step_result;
	const struct step_facts *facts = &step_result->way->facts;
	const struct checker *checker = &counted->trial->checker;
	const struct features common =
		features_or(facts->common, layout_features(counted->trial, counted->frame));
	const struct regset allowed = regset_minus(step_result->way->judged,
						   obstructed_regs(&step_result->way->obstacles));
	const struct regset declared = step_result->support
					       ? regset_and(allowed, step_result->support->regs)
					       : (struct regset){0};
	const bool found = step_result->flags & UNGUESSED &&
			   !regset_any(regset_and(step_result->faulty, REGSET_PC_SP));
	const struct regset passed =
		found ? regset_minus(declared, step_result->faulty) : (struct regset){0};

	if (!regset_any(passed))
		return;
	steps.count = counted->count;
	steps.features = features_or(common, frame_features(facts, checker, passed));
	if (facts->initial)
		features_add(&steps.features, REQ_SAMPLE_ACCEPTED);
	results_add_steps(results, &steps);
	for (struct regset left = regset_minus(passed, REGSET_PC_SP); regset_any(left);) {
		const struct rule_group group = facts_take(facts, checker, &left);

		steps.features = features_or(common, group.features);
		steps.regs = group.regs;
		results_add_steps(results, &steps);
	}
}

void step_counter_report(struct step_counter *counter, struct results *results)
{
	struct step_count steps = {.unwinder = counter->cell.unwinder,
				   .arch = counter->cell.arch,
				   .regs = regset_of(REG_PC)};
	struct counted_step_result *counted;
	GHashTableIter iter;

	for (g_hash_table_iter_init(&iter, counter->step_results);
	     g_hash_table_iter_next(&iter, (void **)&counted, NULL);) {
		count_restraint(counter, &counted->step_result, counted->count);
		if (!(counted->step_result.flags & OBSTRUCTED))
			report_step_result(counted, steps, results);
	}
	for (steps.fate = 0; steps.fate < STEP_FATES; steps.fate++) {
		for (int id = 0; id < REQUIREMENT_COUNT; id++) {
			steps.features = features_of(id);
			steps.count = counter->direct[steps.fate][id];
			if (steps.count)
				results_add_steps(results, &steps);
		}
	}
}
