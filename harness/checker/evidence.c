#include "harness/checker/evidence.h"

const char *const evidence_names[EVIDENCE_COUNT] = {"complete",	      "no-cfi",	   "bad-cfi",
						    "outside-sample", "switching", "truth-lost"};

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
				   const struct view *view)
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
		if (regset_any(regset_and(obstructed, step->regs[index].regs_read)))
			inherit(&after, regset_of(index), before, step->regs[index].regs_read);
		if (reads_outside(&step->regs[index], view))
			regset_add(&after.outside, index);
	}
	return after;
}

void evidence_init(struct evidence *evidence, const struct checker *checker,
		   const struct sample *sample, const struct view *view, step_observer *observe,
		   void *context)
{
	struct stepper stepper;

	*evidence = (struct evidence){.first_obstructed = SIZE_MAX, .first_borrowing = SIZE_MAX};
	if (sample->truth != TRUTH_KNOWN) {
		evidence->kind =
			sample->truth == TRUTH_SWITCHING ? EVIDENCE_SWITCHING : EVIDENCE_TRUTH_LOST;
		return;
	}
	struct obstacles *frames = evidence->frames =
		g_new(struct obstacles, sample->frame_count + 1);

	frames[0] = (struct obstacles){.outside = regset_minus(REGSET_ALL, view->regs)};
	stepper_init(&stepper, checker, sample);
	for (const struct step *step; (step = stepper_next(&stepper));) {
		frames[step->frame + 1] = cross_step(step, &frames[step->frame], view);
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
}

void evidence_deinit(struct evidence *evidence)
{
	g_clear_pointer(&evidence->frames, g_free);
}
