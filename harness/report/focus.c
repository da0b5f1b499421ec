#include "harness/report/focus.h"

#include <inttypes.h>

#include "harness/judge/gaps.h"
#include "harness/report/sample_view.h"

/* Fills in what the unwinder said of the focus, and returns whether that is not the truth. */
static bool compare(const struct explanation *e, struct focus *focus)
{
	struct regs reported = {0};

	if (focus->frame < e->answer->frame_count)
		answer_frame_regs(&e->answer->frames[focus->frame], e->checker->arch, &reported);
	focus->reported = regset_has(reported.known, focus->reg);
	focus->value = reported.value[focus->reg];
	if (focus->frame == e->sample->frame_count)
		return focus->reported;
	const struct true_frame *truth = e->sample->frames[focus->frame];

	return regset_has(regset_minus(regset_and(e->support->regs, truth->regs.known),
				       truth->violated),
			  focus->reg) &&
	       (!focus->reported ||
		(focus->value ^ truth->regs.value[focus->reg]) & e->support->masks[focus->reg]);
}

/* The first difference in REGS; with UNEXCUSED, one that no obstacle accounts for. */
static bool find_difference(const struct explanation *e, struct regset regs, bool unexcused,
			    struct focus *focus)
{
	for (focus->frame = 0; focus->frame <= MIN(e->sample->frame_count, e->answer->frame_count);
	     focus->frame++) {
		regset_each (reg, regs) {
			const enum evidence_kind obstacle =
				obstacle_to(&e->evidence->frames[focus->frame], regset_of(reg));

			focus->reg = reg;
			if (compare(e, focus) &&
			    (!unexcused || obstacle == EVIDENCE_COMPLETE ||
			     (obstacle == EVIDENCE_OUTSIDE_SAMPLE && focus->reported)))
				return true;
		}
	}
	return false;
}

/* Follows an obstacle back through what each rule read, to the row where it begins. */
static void trace_obstacle(const struct explanation *e, struct focus *focus)
{
	const struct obstacles *frames = e->evidence->frames;
	const size_t count = focus->frame;
	g_autofree struct regset *inputs = g_new0(struct regset, count * MAX_REGS + 1);
	struct stepper stepper;

	stepper_init(&stepper, e->checker, e->sample);
	for (const struct step *step; (step = stepper_next(&stepper)) && step->frame < count;) {
		for (int reg = 0; step->status == STEP_APPLIED && reg < MAX_REGS; reg++)
			inputs[step->frame * MAX_REGS + reg] = regset_has(step->derived, reg)
								       ? step->regs[reg].regs_read
								       : regset_of(reg);
	}
	for (size_t frame = count; frame-- > 0;) {
		const struct regset read =
			regset_or(REGSET_PC_SP, inputs[frame * MAX_REGS + focus->step_reg]);
		int source = -1;

		focus->step = frame;
		regset_each (reg, read) {
			if (source < 0 &&
			    obstacle_to(&frames[frame], regset_of(reg)) == focus->obstacle)
				source = reg;
		}
		if (source < 0)
			return;
		focus->step_reg = source;
	}
}

static bool choose_value(const struct explanation *e, struct focus *focus)
{
	const enum verdict verdict = e->judgement->verdict;

	if (e->reg >= 0 && (find_difference(e, regset_of(e->reg), true, focus) ||
			    find_difference(e, regset_of(e->reg), false, focus)))
		return true;
	if (verdict < VERDICT_PASS) {
		focus->frame = e->judgement->frame;
		focus->reg = e->judgement->reg;
		return compare(e, focus);
	}
	if (e->evidence->first_obstructed == SIZE_MAX)
		return find_difference(e, arch_frame_regs(e->checker->arch), false, focus);
	focus->frame = e->evidence->first_obstructed;
	focus->reg = regset_next(obstructed_regs(&e->evidence->frames[focus->frame]), 0);
	compare(e, focus);
	return true;
}

struct focus focus_of(const struct explanation *e)
{
	struct focus focus = {0};

	if (e->answer->kind != ANSWER_FRAMES || !e->evidence->frames || !choose_value(e, &focus))
		return (struct focus){0};
	focus.differs = true;
	focus.obstacle = obstacle_to(&e->evidence->frames[focus.frame], regset_of(focus.reg));
	if (focus.obstacle == EVIDENCE_COMPLETE && !focus.reported &&
	    focus.frame >= e->evidence->first_obstructed) {
		focus.frame = e->evidence->first_obstructed;
		focus.reg = regset_next(obstructed_regs(&e->evidence->frames[focus.frame]), 0);
		focus.obstacle =
			obstacle_to(&e->evidence->frames[focus.frame], regset_of(focus.reg));
		compare(e, &focus);
	}
	focus.step = focus.frame - (focus.frame > 0);
	focus.step_reg = focus.reg;
	if (focus.obstacle != EVIDENCE_COMPLETE)
		trace_obstacle(e, &focus);
	return focus;
}

static char *blame_unwinder(const struct explanation *e, const struct focus *focus,
			    const char *name, const char *place)
{
	if (focus->frame == e->sample->frame_count)
		return g_strdup_printf("The unwinder is at fault: the CFI of %s ends the stack, "
				       "but it reported another frame.",
				       place);
	g_autofree char *source =
		focus->frame ? g_strdup_printf("the CFI of %s", place) : g_strdup("the sample");
	g_autofree char *said =
		focus->reported
			? g_strdup_printf("reported 0x%" PRIx64, focus->value)
			: g_strdup(focus->frame < e->answer->frame_count ? "reported it as unknown"
				   : e->answer->stop == STOP_REFUSED	 ? "refused the sample"
								     : "stopped before that frame");

	return g_strdup_printf("The unwinder is at fault: %s gives frame %zu's %s as 0x%" PRIx64
			       ", which is true, but it %s.",
			       source, focus->frame, name,
			       e->sample->frames[focus->frame]->regs.value[focus->reg], said);
}

char *focus_blame(const struct explanation *e, const struct focus *focus)
{
	const struct reg *regs = e->checker->arch->regs;
	const char *name = focus->reg == REG_PC ? "pc" : regs[focus->reg].name;
	const char *guess = e->judgement->verdict == VERDICT_BAD_GUESS
				    ? ", and this unwinder guessed wrong"
				    : "";
	g_autofree char *place = describe_frame(e->sample, focus->step);

	if (e->sample->truth != TRUTH_KNOWN)
		return g_strdup_printf(
			"Nobody is judged: the sample is %s, so it has no single truth.",
			truth_names[e->sample->truth]);
	if (e->answer->kind == ANSWER_NOT_ASKED)
		return g_strdup("Nobody is judged: the unwinder does not declare this architecture "
				"and layout.");
	if (e->answer->kind != ANSWER_FRAMES)
		return g_strdup("The unwinder or its adapter is at fault: it must answer every "
				"sample, if only to refuse it.");
	if (regset_any(e->judgement->faults[VERDICT_DOUBT]))
		return g_strdup_printf("framecheck may be at fault: the unwinder got past %s by "
				       "CFI, where the checker says that nobody can.",
				       place);
	if (!focus->differs)
		return g_strdup("Nobody is at fault: every frame and register is right.");
	if (focus->obstacle == EVIDENCE_COMPLETE)
		return blame_unwinder(e, focus, name, place);
	if (focus->obstacle == EVIDENCE_BAD_CFI)
		return g_strdup_printf(
			"The program's toolchain or author is at fault: the CFI of %s contradicts "
			"the truth about %s, so no unwinder is judged on what depends on it.",
			place,
			focus->step_reg == REG_PC ? "the return address"
						  : regs[focus->step_reg].name);
	if (focus->obstacle == EVIDENCE_NO_CFI && focus->step == e->evidence->first_borrowing)
		return g_strdup_printf("Nobody need know frame %zu's %s: the CFI of %s takes it "
				       "from a register that its callee was free to change%s.",
				       focus->frame, name, place, guess);
	if (focus->obstacle == EVIDENCE_NO_CFI)
		return g_strdup_printf("The program is at fault: %s has no CFI for frame %zu's %s, "
				       "so an unwinder can only stop or guess%s.",
				       place, focus->frame, name, guess);
	if (e->judgement->verdict == VERDICT_PASS || !focus->reported)
		return g_strdup_printf("Nobody is at fault: frame %zu's %s needs a register or "
				       "stack bytes that this input leaves out.",
				       focus->frame, name);
	return g_strdup_printf("The unwinder is at fault: this input leaves out what frame %zu's "
			       "%s needs, but it reported 0x%" PRIx64
			       " instead of leaving it unknown.",
			       focus->frame, name, focus->value);
}

bool focus_shows_frame(const struct explanation *e, const struct focus *focus, size_t index)
{
	enum {
		CONTEXT = 8
	};

	return index < CONTEXT || index + 2 >= explanation_frame_count(e) ||
	       (index + CONTEXT >= focus->frame && index <= focus->frame + CONTEXT);
}
