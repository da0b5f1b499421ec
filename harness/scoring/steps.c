#include "harness/scoring/steps.h"

#include "harness/base/hash.h"
#include "harness/scoring/faults.h"

/* How an answer did on the way to one frame. It has no padding, and is hashed as bytes. */
struct passage {
	const struct way *way;
	const struct arch_support *support;
	struct regset faulty;
	uint32_t verdicts; /* a bit for each mark of the frame */
	uint8_t layout, evidence;
	uint8_t is_first; /* the frame is number 1, which may show the layout */
	uint8_t standing; /* of the bits below */
};

enum {
	REACHED = 1,	/* the frames before it were right */
	UNGUESSED = 2,	/* and it was too, with no guess so far */
	OBSTRUCTED = 4, /* the evidence ends here */
	AT_END = 8,	/* it stands for the end of the stack */
	RAN_AWAY = 16,
};

/* Most passages are like many others, and are taken apart only once. */
struct counted_passage {
	struct passage passage;
	const struct trial *trial; /* the first that had it, and where */
	size_t frame;
	uint64_t count;
};

struct step_counter {
	struct cell cell;
	GHashTable *passages; /* a set of struct counted_passage */
	GPtrArray *latest;    /* the last trial's, from the outermost frame in; most recur */
	/* For the requirements that no rule is behind. */
	uint64_t direct[STEP_FATES][REQUIREMENT_COUNT];
};

static guint passage_hash(const void *passage)
{
	return hash_words(passage, sizeof(struct passage));
}

static gboolean passage_equal(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct passage)) == 0;
}

struct step_counter *step_counter_create(const struct cell *cell)
{
	struct step_counter *counter = g_new0(struct step_counter, 1);

	counter->cell = *cell;
	counter->passages = g_hash_table_new_full(passage_hash, passage_equal, g_free, NULL);
	counter->latest = g_ptr_array_new();
	return counter;
}

void step_counter_destroy(struct step_counter *counter)
{
	if (!counter)
		return;
	g_hash_table_unref(counter->passages);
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
			     !features_has(&broken, id) && !verdict_is_fatal(judgement->verdict),
			     1);
}

/* *NEXT is the first of the trial's marks that no earlier frame has taken. */
static struct passage passage_to(const struct trial *trial, size_t frame, guint *next)
{
	const struct marks *marks = &trial->marks;
	const bool is_end = frame == trial->sample->frame_count;
	struct passage passage = {
		.way = trial->evidence.ways[frame],
		.support = trial->support,
		.layout = trial->how.layout,
		.evidence = trial->evidence.kind,
		.is_first = frame == 1,
		.standing = (marks->right_frames >= MAX(frame, 1) ? REACHED : 0) |
			    (frame < marks->unguessed_frames + is_end ? UNGUESSED : 0) |
			    (frame == trial->evidence.first_obstructed ? OBSTRUCTED : 0) |
			    (is_end ? AT_END : 0) |
			    (trial->judgement.verdict == VERDICT_RUNAWAY ? RAN_AWAY : 0)};

	for (; marks->list && *next < marks->list->len; ++*next) {
		const struct mark *mark = &g_array_index(marks->list, struct mark, *next);

		if (mark->frame != frame)
			break;
		passage.verdicts |= 1U << mark->verdict;
		if (mark->verdict < VERDICT_WRONG_FLAG && mark->verdict != VERDICT_FALSE_END)
			passage.faulty = regset_or(passage.faulty, mark->regs);
	}
	return passage;
}

static void count_passage(struct step_counter *counter, const struct trial *trial, size_t frame,
			  guint *next)
{
	const struct passage passage = passage_to(trial, frame, next);
	void **latest = &counter->latest->pdata[trial->evidence.count - 1 - frame];

	if (!*latest || !passage_equal(*latest, &passage))
		*latest = g_hash_table_lookup(counter->passages, &passage);
	if (!*latest) {
		*latest = g_memdup2(&(struct counted_passage){.passage = passage,
							      .trial = trial,
							      .frame = frame},
				    sizeof(struct counted_passage));
		g_hash_table_add(counter->passages, *latest);
	}
	((struct counted_passage *)*latest)->count++;
}

/* Where the input gives out, the right answer is to say so. */
static void count_restraint(struct step_counter *counter, const struct passage *passage,
			    uint64_t count)
{
	const struct way *way = passage->way;
	const struct arch_support *support = passage->support;
	const bool reached = passage->standing & REACHED;
	const bool restrained =
		reached && !regset_any(regset_and(passage->faulty, way->obstacles.outside));
	const bool can_tell = support && support->medium == MEDIUM_SAMPLE;

	if (regset_any(way->facts.beyond))
		count_direct(counter, REQ_OUTSIDE_STACK, can_tell, restrained, count);
	if (way->facts.needs_absent_register)
		count_direct(counter, REQ_ABSENT_REGISTER, can_tell, restrained, count);
	if (!(passage->standing & (OBSTRUCTED | AT_END)))
		count_direct(counter, REQ_INTERRUPTED_FLAG, support && support->marks_interrupted,
			     passage->standing & UNGUESSED &&
				     !(passage->verdicts >> VERDICT_WRONG_FLAG & 1),
			     count);
	else if (passage->evidence == EVIDENCE_OUTSIDE_SAMPLE)
		count_direct(counter, REQ_STOP_REASON, support && support->gives_stop_reasons,
			     reached && !passage->verdicts, count);
	else if (passage->evidence == EVIDENCE_BAD_CFI)
		count_direct(counter, REQ_WALK_ENDS, support,
			     reached && !(passage->standing & RAN_AWAY), count);
}

void step_counter_add(struct step_counter *counter, const struct trial *trial,
		      const struct setting *test)
{
	const struct evidence *evidence = &trial->evidence;
	guint next = 0;

	if (counter->cell.setting->suite->derives_inputs)
		count_case(counter, trial, counter->cell.setting);
	for (unsigned kind = 0; kind < TABLE_KINDS; kind++) {
		if (!(evidence->table_kinds >> kind & 1) ||
		    tables_among(trial->checker.tables, 1U << kind))
			continue;
		const struct features unread = table_features(kind);

		features_each (id, &unread)
			count_direct(counter, id, false, false, 1);
	}
	if (counter->latest->len < evidence->count)
		g_ptr_array_set_size(counter->latest, (int)evidence->count);
	for (size_t frame = 0; !test && !trial->skipped && frame < evidence->count &&
			       frame <= evidence->first_obstructed;
	     frame++)
		count_passage(counter, trial, frame, &next);
}

static void report_passage(const struct counted_passage *counted, struct step_count steps,
			   struct results *results)
{
	const struct passage *passage = &counted->passage;
	const struct step_facts *facts = &passage->way->facts;
	const struct checker *checker = &counted->trial->checker;
	const struct features common =
		features_or(facts->common, layout_features(counted->trial, counted->frame));
	const struct regset allowed =
		regset_minus(passage->way->judged, obstructed_regs(&passage->way->obstacles));
	const struct regset declared =
		passage->support ? regset_and(allowed, passage->support->regs) : (struct regset){0};
	const bool found = passage->standing & UNGUESSED &&
			   !regset_any(regset_and(passage->faulty, REGSET_PC_SP));
	const struct regset passed =
		found ? regset_minus(declared, passage->faulty) : (struct regset){0};
	const struct regset regs[STEP_FATES] = {
		[STEPS_PASSED] = passed, [STEPS_OFFERED] = declared, [STEPS_UNDECLARED] = allowed};

	steps.count = counted->count;
	steps.regs = regset_of(REG_PC);
	for (steps.fate = 0; steps.fate < STEP_FATES; steps.fate++) {
		if (!regset_any(regs[steps.fate]))
			continue;
		steps.features =
			features_or(common, frame_features(facts, checker, regs[steps.fate]));
		if (facts->initial)
			features_add(&steps.features, REQ_SAMPLE_ACCEPTED);
		results_add_steps(results, &steps);
	}
	steps.fate = STEPS_PASSED;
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
	struct counted_passage *counted;
	GHashTableIter iter;

	for (g_hash_table_iter_init(&iter, counter->passages);
	     g_hash_table_iter_next(&iter, (void **)&counted, NULL);) {
		count_restraint(counter, &counted->passage, counted->count);
		if (!(counted->passage.standing & OBSTRUCTED))
			report_passage(counted, steps, results);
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
