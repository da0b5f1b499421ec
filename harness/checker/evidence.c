#include "harness/checker/evidence.h"

#include "harness/base/hash.h"
#include "harness/checker/recall.h"

struct examiner {
	const struct step_observer *observer;
	struct recall recall;
	struct view view;  /* of the latest sample */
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

static bool lies_outside(uint64_t start, uint64_t end, const struct view *view)
{
	return start != end &&
	       (start < view->stack_address || end - view->stack_address > view->stack_size);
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
		if (lies_outside(step->regs[index].lowest_read, step->regs[index].read_end, view)) {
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

struct examiner *examiner_create(const struct step_observer *observer)
{
	struct examiner *examiner = g_rc_box_new0(struct examiner);

	examiner->observer = observer;
	examiner->ways = g_hash_table_new_full(way_hash, way_equal, g_free, NULL);
	examiner->rules = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						(GDestroyNotify)g_bytes_unref, NULL);
	return examiner;
}

static void examiner_clear(void *data)
{
	struct examiner *examiner = data;

	recall_deinit(&examiner->recall);
	g_hash_table_unref(examiner->ways);
	g_hash_table_unref(examiner->rules);
}

void examiner_unref(struct examiner *examiner)
{
	if (examiner)
		g_rc_box_release_full(examiner, examiner_clear);
}

static const struct way *keep_way(struct examiner *examiner, const struct way *draft)
{
	struct way *way = g_hash_table_lookup(examiner->ways, draft);

	if (way)
		return way;
	way = g_memdup2(draft, sizeof(*draft));
	memset(way->register_evidence, 0, sizeof(way->register_evidence));
	regset_each (reg, examiner->recall.checker.preserved)
		way->register_evidence[obstacle_to(&way->obstacles, regset_of(reg))]++;
	g_hash_table_add(examiner->ways, way);
	return way;
}

/* Takes the unusual rules of FACTS, and gives it the examiner's like ones. */
static void keep_rules(struct examiner *examiner, struct step_facts *facts)
{
	g_autoptr(GBytes) own =
		g_bytes_new_take(facts->unusual, facts->unusual_count * sizeof(*facts->unusual));
	GBytes *kept = g_hash_table_lookup(examiner->rules, own);

	if (!kept)
		g_hash_table_add(examiner->rules, kept = g_bytes_ref(own));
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

static const struct way *take_way(struct examiner *examiner, struct stepper *stepper, size_t frame,
				  const struct way *before)
{
	const struct step_observer *observer = examiner->observer;
	const struct step *step = stepper_seek(stepper, frame);
	const struct module *module = step->mapping ? step->mapping->module : NULL;
	struct way draft = {
		.facts = facts_of_step(stepper, step),
		.judged = judged_in(stepper->sample->frames[frame]->caller, stepper->checker),
		.table_kinds = module ? module->image->kinds : 0,
		.is_damaged = step->status == ROW_DAMAGED,
		.is_unreadable = step->status == ROW_ABSENT && step->unreadable,
		.borrows = regset_any(step->borrowed)};
	const void *note = NULL;

	draft.obstacles = cross_step(step, &before->obstacles, &examiner->view, &draft.facts);
	if (draft.facts.unusual)
		keep_rules(examiner, &draft.facts);
	const struct way *way = keep_way(examiner, &draft);
	const bool repeats =
		(!observer || observer->see(observer->context, stepper, step, &note)) &&
		!regset_any(way->facts.beyond);
	struct remembered *slot = repeats ? recall_keep(&examiner->recall, step) : NULL;

	if (slot) {
		slot->before = before;
		slot->after = way;
		slot->note = note;
	}
	return way;
}

/* The way from FRAME to its caller, if an earlier sample has shown it; or NULL. */
static const struct way *recall_way(struct examiner *examiner, size_t frame,
				    const struct way *before)
{
	const struct remembered *known = recall_step(&examiner->recall, frame);

	if (!known ||
	    lies_outside(known->read.address, known->read.address + known->read.size,
			 &examiner->view) ||
	    (known->before != before &&
	     memcmp(&known->before->obstacles, &before->obstacles, sizeof(struct obstacles)) != 0))
		return NULL;
	if (known->note)
		examiner->observer->see_again(known->note, examiner->recall.sample);
	return known->after;
}

static void note_caller_without_rule(struct evidence *evidence, size_t frame)
{
	struct way draft = *evidence->ways[frame];

	features_add(&draft.facts.common, REQ_CALLER_WITHOUT_RULE);
	evidence->ways[frame] = keep_way(evidence->examiner, &draft);
}

static void find_ways(struct evidence *evidence, const struct checker *checker,
		      const struct sample *sample, const struct view *view)
{
	/* The outermost frame's caller is unknown: nothing there is judged. */
	static const struct way unknown = {.obstacles.bad_cfi = {{UINT64_MAX, UINT64_MAX}}};
	struct examiner *examiner = evidence->examiner;
	const struct way **ways = evidence->ways;
	struct stepper stepper;

	recall_turn_to(&examiner->recall, checker, sample,
		       !regset_equal(examiner->view.regs, view->regs) ||
			       examiner->view.lacks_keys != view->lacks_keys);
	examiner->view = *view;
	ways[0] = keep_way(examiner,
			   &(struct way){.obstacles.outside = regset_minus(REGSET_ALL, view->regs),
					 .facts = facts_of_sample(checker, sample),
					 .judged = judged_in(sample->frames[0], checker)});
	ways[sample->frame_count] = &unknown;
	stepper_init(&stepper, checker, sample);
	for (size_t frame = 0; frame + (sample->truth == TRUTH_PARTIAL) < sample->frame_count;
	     frame++) {
		ways[frame + 1] = recall_way(examiner, frame, ways[frame])
					  ?: take_way(examiner, &stepper, frame, ways[frame]);
		if (features_has(&ways[frame + 1]->facts.common, REQ_TRAMPOLINE_BY_CODE))
			note_caller_without_rule(evidence, frame);
	}
}

void evidence_init(struct evidence *evidence, struct examiner *examiner,
		   const struct checker *checker, const struct sample *sample,
		   const struct view *view)
{

	*evidence = (struct evidence){.first_obstructed = SIZE_MAX, .first_borrowing = SIZE_MAX};
	if (!sample_has_truth(sample)) {
		evidence->kind =
			sample->truth == TRUTH_SWITCHING ? EVIDENCE_SWITCHING : EVIDENCE_TRUTH_LOST;
		return;
	}
	const size_t depth = sample->frame_count;

	evidence->examiner = examiner ? g_rc_box_acquire(examiner) : examiner_create(NULL);
	evidence->count = depth + 1;
	evidence->ways = g_new(const struct way *, evidence->count);
	find_ways(evidence, checker, sample, view);
	for (size_t i = 0; i <= depth; i++) {
		const struct way *way = evidence->ways[i];

		evidence->has_damage |= way->is_damaged;
		evidence->table_kinds |= way->table_kinds;
		if (way->borrows)
			evidence->first_borrowing = MIN(evidence->first_borrowing, i - 1);
		if (evidence->kind != EVIDENCE_COMPLETE)
			continue;
		evidence->kind =
			obstacle_to(&way->obstacles, i < depth ? REGSET_PC_SP : regset_of(REG_PC));
		if (evidence->kind != EVIDENCE_COMPLETE)
			evidence->first_obstructed = i;
	}
	const size_t end = evidence->first_obstructed;

	if (end == depth && sample->truth == TRUTH_PARTIAL)
		evidence->kind = EVIDENCE_PARTIAL;
	else if (end <= depth && evidence->ways[end]->is_unreadable)
		evidence->kind = EVIDENCE_UNREADABLE;
	/* The end of the stack is a caller to be found only where a rule for it is missing. */
	else if (end && (end < depth || (end == depth && evidence->kind == EVIDENCE_NO_CFI)))
		note_caller_without_rule(evidence, end - 1);
}

void evidence_deinit(struct evidence *evidence)
{
	evidence->count = 0;
	g_clear_pointer(&evidence->ways, g_free);
	g_clear_pointer(&evidence->examiner, examiner_unref);
}
