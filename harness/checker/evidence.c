#include "harness/checker/evidence.h"

#include "harness/base/hash.h"

struct way_store {
	GHashTable *ways;  /* a set of struct way */
	GHashTable *rules; /* a set of GBytes: their unusual rules */
};

const char *const evidence_names[EVIDENCE_COUNT] = {"complete",	      "no-cfi",	   "bad-cfi",
						    "outside-sample", "switching", "truth-lost",
						    "partial",	      "unreadable"};

enum evidence_kind obstacle_to(const struct obstacles *obstacles, struct regset regs)
{
	if (regset_any(regset_and(obstacles->bad_cfi, regs)))
		return EVIDENCE_BAD_CFI;
	if (regset_any(regset_and(obstacles->no_cfi, regs)))
		return EVIDENCE_NO_CFI;
	return regset_any(regset_and(obstacles->outside, regs)) ? EVIDENCE_OUTSIDE_SAMPLE
								: EVIDENCE_COMPLETE;
}

/* Whatever obstructs one of INPUTS in FROM obstructs all of OUTPUTS in TO. */
static void inherit(struct obstacles *to, struct regset outputs, const struct obstacles *from,
		    struct regset inputs)
{
	if (regset_any(regset_and(from->no_cfi, inputs)))
		to->no_cfi = regset_or(to->no_cfi, outputs);
	if (regset_any(regset_and(from->bad_cfi, inputs)))
		to->bad_cfi = regset_or(to->bad_cfi, outputs);
	if (regset_any(regset_and(from->outside, inputs)))
		to->outside = regset_or(to->outside, outputs);
}

static bool reads_outside(const struct derivation *d, const struct view *view)
{
	return d->lowest_read != d->read_end &&
	       (d->lowest_read < view->stack_address ||
		d->read_end - view->stack_address > view->stack_size);
}

static struct obstacles cross_step(const struct step *step, const struct obstacles *before,
				   const struct view *view, struct step_facts *facts)
{
	struct obstacles after = {.no_cfi = regset_or(step->undefined, step->borrowed),
				  .bad_cfi = step->wrong};

	/* Past a frame that cannot be found, an unwinder may be anywhere. */
	inherit(&after, REGSET_ALL, before, REGSET_PC_SP);
	if (step->status != ROW_FOUND && !step->by_signal_frame)
		return after;
	after.no_cfi = regset_or(after.no_cfi, regset_minus(before->no_cfi, step->derived));
	after.bad_cfi = regset_or(after.bad_cfi, regset_minus(before->bad_cfi, step->derived));
	after.outside = regset_or(after.outside, regset_minus(before->outside, step->derived));
	const struct regset obstructed = obstructed_regs(before);

	regset_each (index, step->derived) {
		if (regset_any(regset_and(obstructed, step->regs[index].regs_read))) {
			inherit(&after, regset_of(index), before, step->regs[index].regs_read);
			facts->needs_absent_register |=
				regset_any(regset_minus(step->regs[index].regs_read, view->regs));
		}
		if (index == REG_PC && view->lacks_keys && step->status == ROW_FOUND &&
		    step->row.return_address_signed)
			regset_add(&after.outside, index);
		if (reads_outside(&step->regs[index], view)) {
			regset_add(&after.outside, index);
			regset_add(&facts->beyond, index);
		}
	}
	return after;
}

/* What the rest of a way decides is left out. */
static guint way_hash(const void *way)
{
	return hash_words(way, offsetof(struct way, register_evidence));
}

static gboolean way_equal(const void *left, const void *right)
{
	return memcmp(left, right, offsetof(struct way, register_evidence)) == 0;
}

struct way_store *way_store_create(void)
{
	struct way_store *store = g_rc_box_new(struct way_store);

	store->ways = g_hash_table_new_full(way_hash, way_equal, g_free, NULL);
	store->rules = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
					     (GDestroyNotify)g_bytes_unref, NULL);
	return store;
}

static void way_store_clear(void *store)
{
	g_hash_table_unref(((struct way_store *)store)->ways);
	g_hash_table_unref(((struct way_store *)store)->rules);
}

void way_store_unref(struct way_store *store)
{
	if (store)
		g_rc_box_release_full(store, way_store_clear);
}

static const struct way *keep_way(struct way_store *store, const struct checker *checker,
				  const struct way *draft)
{
	struct way *way = g_hash_table_lookup(store->ways, draft);

	if (way)
		return way;
	way = g_memdup2(draft, sizeof(*draft));
	memset(way->register_evidence, 0, sizeof(way->register_evidence));
	regset_each (reg, checker->preserved)
		way->register_evidence[obstacle_to(&way->obstacles, regset_of(reg))]++;
	g_hash_table_add(store->ways, way);
	return way;
}

/* Takes the unusual rules of FACTS, and gives it the store's equal ones. */
static void keep_rules(struct way_store *store, struct step_facts *facts)
{
	g_autoptr(GBytes) own =
		g_bytes_new_take(facts->unusual, facts->unusual_count * sizeof(*facts->unusual));
	GBytes *kept = g_hash_table_lookup(store->rules, own);

	if (!kept)
		g_hash_table_add(store->rules, kept = g_bytes_ref(own));
	facts->unusual = (struct unusual_rule *)g_bytes_get_data(kept, NULL);
}

/* FRAME is NULL for the end of the stack. */
static struct regset judged_in(const struct true_frame *frame, const struct checker *checker)
{
	return frame ? regset_minus(regset_and(frame->regs.known,
					       regset_or(REGSET_PC_SP, checker->preserved)),
				    frame->violated)
		     : regset_of(REG_PC);
}

static void note_caller_without_rule(struct evidence *evidence, const struct checker *checker,
				     size_t frame)
{
	struct way draft = *evidence->ways[frame];

	features_add(&draft.facts.common, REQ_CALLER_WITHOUT_RULE);
	evidence->ways[frame] = keep_way(evidence->store, checker, &draft);
}

static void add_step(struct evidence *evidence, const struct stepper *stepper,
		     const struct step *step, const struct view *view)
{
	const struct checker *checker = stepper->checker;
	struct way draft = {
		.facts = facts_of_step(stepper, step),
		.judged = judged_in(stepper->sample->frames[step->frame]->caller, checker)};

	draft.obstacles =
		cross_step(step, &evidence->ways[step->frame]->obstacles, view, &draft.facts);
	if (draft.facts.unusual)
		keep_rules(evidence->store, &draft.facts);
	evidence->ways[step->frame + 1] = keep_way(evidence->store, checker, &draft);
	if (step->by_signal_frame)
		note_caller_without_rule(evidence, checker, step->frame);
	evidence->has_damage |= step->status == ROW_DAMAGED;
	if (step->mapping && step->mapping->module)
		evidence->table_kinds |= step->mapping->module->image->kinds;
	if (regset_any(step->borrowed))
		evidence->first_borrowing = MIN(evidence->first_borrowing, step->frame);
}

/* UNREADABLE is the first frame that lies beyond code which could not be read, or SIZE_MAX. */
static void find_first_obstacle(struct evidence *evidence, const struct checker *checker,
				const struct sample *sample, size_t unreadable)
{
	const size_t depth = sample->frame_count;
	size_t end = 0;

	while (end <= depth &&
	       !(evidence->kind = obstacle_to(&evidence->ways[end]->obstacles,
					      end < depth ? REGSET_PC_SP : regset_of(REG_PC))))
		end++;
	if (end > depth)
		return;
	evidence->first_obstructed = end;
	if (end == depth && sample->truth == TRUTH_PARTIAL)
		evidence->kind = EVIDENCE_PARTIAL;
	else if (end == unreadable)
		evidence->kind = EVIDENCE_UNREADABLE;
	/* The end of the stack is a caller to be found only where a rule for it is missing. */
	else if (end && (end < depth || evidence->kind == EVIDENCE_NO_CFI))
		note_caller_without_rule(evidence, checker, end - 1);
}

void evidence_init(struct evidence *evidence, const struct examiner *examiner,
		   const struct checker *checker, const struct sample *sample,
		   const struct view *view)
{
	/* This stays where the outermost frame's caller is unknown: nothing there is judged. */
	static const struct way unknown = {.obstacles.bad_cfi = {{UINT64_MAX, UINT64_MAX}}};
	size_t unreadable = SIZE_MAX;
	struct stepper stepper;

	*evidence = (struct evidence){.first_obstructed = SIZE_MAX, .first_borrowing = SIZE_MAX};
	if (!sample_has_truth(sample)) {
		evidence->kind =
			sample->truth == TRUTH_SWITCHING ? EVIDENCE_SWITCHING : EVIDENCE_TRUTH_LOST;
		return;
	}
	evidence->store = examiner && examiner->store ? g_rc_box_acquire(examiner->store)
						      : way_store_create();
	evidence->count = sample->frame_count + 1;
	evidence->ways = g_new(const struct way *, evidence->count);
	evidence->ways[sample->frame_count] = &unknown;
	evidence->ways[0] =
		keep_way(evidence->store, checker,
			 &(struct way){.obstacles.outside = regset_minus(REGSET_ALL, view->regs),
				       .facts = facts_of_sample(checker, sample),
				       .judged = judged_in(sample->frames[0], checker)});
	stepper_init(&stepper, checker, sample);
	for (const struct step *step; (step = stepper_next(&stepper));) {
		add_step(evidence, &stepper, step, view);
		if (step->status == ROW_ABSENT && step->unreadable)
			unreadable = MIN(unreadable, step->frame + 1);
		if (examiner && examiner->observe)
			examiner->observe(examiner->context, &stepper, step);
	}
	find_first_obstacle(evidence, checker, sample, unreadable);
}

void evidence_deinit(struct evidence *evidence)
{
	evidence->count = 0;
	g_clear_pointer(&evidence->ways, g_free);
	g_clear_pointer(&evidence->store, way_store_unref);
}
