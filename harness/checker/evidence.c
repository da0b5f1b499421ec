#include "harness/checker/evidence.h"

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

void evidence_init(struct evidence *evidence, const struct checker *checker,
		   const struct sample *sample, const struct view *view, step_observer *observe,
		   void *context)
{
	struct stepper stepper;

	*evidence = (struct evidence){.first_obstructed = SIZE_MAX, .first_borrowing = SIZE_MAX};
	if (!sample_has_truth(sample)) {
		evidence->kind =
			sample->truth == TRUTH_SWITCHING ? EVIDENCE_SWITCHING : EVIDENCE_TRUTH_LOST;
		return;
	}
	const size_t depth = sample->frame_count;
	struct obstacles *frames = evidence->frames = g_new(struct obstacles, depth + 1);
	struct step_facts *facts = evidence->facts = g_new(struct step_facts, depth + 1);
	size_t unreadable = SIZE_MAX;

	evidence->count = depth + 1;
	frames[0] = (struct obstacles){.outside = regset_minus(REGSET_ALL, view->regs)};
	facts[0] = facts_of_sample(checker, sample);
	/* These stay where the outermost frame's caller is unknown: nothing there is judged. */
	frames[depth] = (struct obstacles){.bad_cfi = REGSET_ALL};
	facts[depth] = (struct step_facts){0};
	stepper_init(&stepper, checker, sample);
	for (const struct step *step; (step = stepper_next(&stepper));) {
		facts[step->frame + 1] = facts_of_step(&stepper, step);
		frames[step->frame + 1] =
			cross_step(step, &frames[step->frame], view, &facts[step->frame + 1]);
		if (step->by_signal_frame)
			features_add(&facts[step->frame].common, REQ_CALLER_WITHOUT_RULE);
		evidence->has_damage |= step->status == ROW_DAMAGED;
		if (step->mapping && step->mapping->module)
			evidence->table_kinds |= step->mapping->module->image->kinds;
		if (step->status == ROW_ABSENT && step->unreadable)
			unreadable = MIN(unreadable, step->frame + 1);
		if (regset_any(step->borrowed))
			evidence->first_borrowing = MIN(evidence->first_borrowing, step->frame);
		if (observe)
			observe(context, &stepper, step);
	}
	for (size_t i = 0; i <= sample->frame_count && evidence->kind == EVIDENCE_COMPLETE; i++) {
		evidence->kind = obstacle_to(
			&frames[i], i < sample->frame_count ? REGSET_PC_SP : regset_of(REG_PC));
		if (evidence->kind != EVIDENCE_COMPLETE)
			evidence->first_obstructed = i;
	}
	if (evidence->first_obstructed == depth && sample->truth == TRUTH_PARTIAL)
		evidence->kind = EVIDENCE_PARTIAL;
	else if (evidence->first_obstructed == unreadable && unreadable != SIZE_MAX)
		evidence->kind = EVIDENCE_UNREADABLE;
	else if (evidence->first_obstructed - 1 < depth - (evidence->kind != EVIDENCE_NO_CFI))
		features_add(&facts[evidence->first_obstructed - 1].common,
			     REQ_CALLER_WITHOUT_RULE);
}

void evidence_deinit(struct evidence *evidence)
{
	for (; evidence->count; evidence->count--)
		g_free(evidence->facts[evidence->count - 1].unusual);
	g_clear_pointer(&evidence->facts, g_free);
	g_clear_pointer(&evidence->frames, g_free);
}
