#include "harness/report/focus.h"

#include <inttypes.h>

#include "harness/report/sample_view.h"

/* Fills in what the unwinder said of the focus, and returns whether that is not the truth. */
static bool compare(const struct trial *trial, struct focus *focus)
{
	struct regs reported = {0};

	if (focus->frame < trial->answer->frame_count)
		answer_frame_regs(&trial->answer->frames[focus->frame], trial->how.arch, &reported);
	focus->reported = regset_has(reported.known, focus->reg);
	focus->value = reported.value[focus->reg];
	if (focus->frame == trial->sample->frame_count)
		return focus->reported;
	const struct true_frame *truth = trial->sample->frames[focus->frame];

	return regset_has(regset_minus(regset_and(trial->support->regs, truth->regs.known),
				       truth->violated),
			  focus->reg) &&
	       (!focus->reported ||
		(focus->value ^ truth->regs.value[focus->reg]) & trial->support->masks[focus->reg]);
}

/* The first difference in REGS; with UNEXCUSED, one that no obstacle accounts for. */
static bool find_difference(const struct trial *trial, struct regset regs, bool unexcused,
			    struct focus *focus)
{
	for (focus->frame = 0;
	     focus->frame <= MIN(trial->sample->frame_count, trial->answer->frame_count);
	     focus->frame++) {
		regset_each (reg, regs) {
			const enum evidence_kind obstacle = obstacle_to(
				&trial->evidence.ways[focus->frame]->obstacles, regset_of(reg));

			focus->reg = reg;
			if (compare(trial, focus) &&
			    (!unexcused || obstacle == EVIDENCE_COMPLETE ||
			     (obstacle == EVIDENCE_OUTSIDE_SAMPLE && focus->reported)))
				return true;
		}
	}
	return false;
}

/* Follows an obstacle back through what each rule read, to the row where it begins. */
static void trace_obstacle(const struct trial *trial, struct focus *focus)
{
	const struct way **ways = trial->evidence.ways;
	const size_t count = focus->frame;
	g_autofree struct regset *inputs = g_new0(struct regset, count * MAX_REGS + 1);
	struct stepper stepper;

	stepper_init(&stepper, &trial->checker, trial->sample);
	for (const struct step *step; (step = stepper_next(&stepper)) && step->frame < count;) {
		for (int reg = 0; step->status == ROW_FOUND && reg < MAX_REGS; reg++)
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
			    obstacle_to(&ways[frame]->obstacles, regset_of(reg)) == focus->obstacle)
				source = reg;
		}
		if (source < 0)
			return;
		focus->step_reg = source;
	}
}

static bool choose_value(const struct trial *trial, int wanted, struct focus *focus)
{
	const enum verdict verdict = trial->judgement.verdict;

	if (wanted >= 0 && (find_difference(trial, regset_of(wanted), true, focus) ||
			    find_difference(trial, regset_of(wanted), false, focus)))
		return true;
	/* An endless walk is shown where it leaves the truth, which is long before its last frame.
	 */
	if (verdict == VERDICT_RUNAWAY)
		return find_difference(trial, REGSET_PC_SP, false, focus);
	if (verdict < VERDICT_PASS) {
		focus->frame = trial->judgement.frame;
		focus->reg = trial->judgement.reg;
		return compare(trial, focus);
	}
	if (trial->evidence.first_obstructed == SIZE_MAX)
		return find_difference(trial, arch_frame_regs(trial->how.arch), false, focus);
	focus->frame = trial->evidence.first_obstructed;
	focus->reg =
		regset_next(obstructed_regs(&trial->evidence.ways[focus->frame]->obstacles), 0);
	compare(trial, focus);
	return true;
}

struct focus focus_of(const struct trial *trial, int wanted)
{
	struct focus focus = {0};

	if (trial->answer->kind != ANSWER_FRAMES || !trial->evidence.ways ||
	    !choose_value(trial, wanted, &focus))
		return (struct focus){0};
	focus.differs = true;
	focus.obstacle =
		obstacle_to(&trial->evidence.ways[focus.frame]->obstacles, regset_of(focus.reg));
	if (focus.obstacle == EVIDENCE_COMPLETE && !focus.reported &&
	    focus.frame >= trial->evidence.first_obstructed) {
		focus.frame = trial->evidence.first_obstructed;
		focus.reg = regset_next(
			obstructed_regs(&trial->evidence.ways[focus.frame]->obstacles), 0);
		focus.obstacle = obstacle_to(&trial->evidence.ways[focus.frame]->obstacles,
					     regset_of(focus.reg));
		compare(trial, &focus);
	}
	focus.step = focus.frame - (focus.frame > 0);
	focus.step_reg = focus.reg;
	if (focus.obstacle != EVIDENCE_COMPLETE)
		trace_obstacle(trial, &focus);
	return focus;
}

/* Small numbers are in many registers by chance. */
static bool is_distinctive(uint64_t value)
{
	return value > UINT8_MAX;
}

/* Whose value was reported: another register's in this frame or its callee, or the callee's own. */
static char *owner_of_value(const struct trial *trial, const struct focus *focus, uint64_t mask)
{
	for (size_t back = 0; back <= MIN(focus->frame, 1); back++) {
		const struct regs *regs = &trial->sample->frames[focus->frame - back]->regs;
		const bool is_own = back && regset_has(regs->known, focus->reg) &&
				    !((regs->value[focus->reg] ^ focus->value) & mask);

		if (is_own)
			return g_strdup_printf(" That is still its value in frame %zu.",
					       focus->frame - 1);
		regset_each (reg, regs->known) {
			if (!((regs->value[reg] ^ focus->value) & mask))
				return g_strdup_printf(" That is the value of %s in frame %zu.",
						       trial->how.arch->regs[reg].name,
						       focus->frame - back);
		}
	}
	return g_strdup("");
}

/* A sentence on how a false value relates to the true one, after a space; or "". */
static char *likeness(const struct trial *trial, const struct focus *focus)
{
	const uint64_t mask = trial->support->masks[focus->reg], value = focus->value & mask,
		       truth = trial->sample->frames[focus->frame]->regs.value[focus->reg] & mask;
	const unsigned size = trial->how.arch->regs[focus->reg].size;

	if (!focus->reported)
		return g_strdup("");
	if (value == (size == 4 ? GUINT32_SWAP_LE_BE((uint32_t)truth) : GUINT64_SWAP_LE_BE(truth)))
		return g_strdup(" That is the true value byte-swapped.");
	if (value && value == (uint32_t)truth)
		return g_strdup(" That is the true value cut to 32 bits.");
	if (value == (uint64_t)(int64_t)(int32_t)truth && value)
		return g_strdup(" That is the true value cut to 32 bits and sign-extended.");
	g_autofree char *owner =
		is_distinctive(value) ? owner_of_value(trial, focus, mask) : g_strdup("");

	if (value == truth + 1 || value == truth - 1)
		return g_strconcat(" That is off by one.", owner, NULL);
	return g_steal_pointer(&owner);
}

static char *blame_unwinder(const struct trial *trial, const struct focus *focus, const char *name,
			    const char *place)
{
	if (focus->frame == trial->sample->frame_count)
		return g_strdup_printf("The unwinder is at fault: the CFI of %s ends the stack, "
				       "but it reported another frame.",
				       place);
	g_autofree char *source =
		focus->frame ? g_strdup_printf("the CFI of %s", place) : g_strdup("the sample");
	g_autofree char *said = focus->reported
					? g_strdup_printf("reported 0x%" PRIx64, focus->value)
					: g_strdup(focus->frame < trial->answer->frame_count
							   ? "reported it as unknown"
						   : trial->answer->stop == STOP_REFUSED
							   ? "refused the sample"
							   : "stopped before that frame");
	g_autofree char *hint = likeness(trial, focus);

	return g_strdup_printf("The unwinder is at fault: %s gives frame %zu's %s as 0x%" PRIx64
			       ", which is true, but it %s.%s",
			       source, focus->frame, name,
			       trial->sample->frames[focus->frame]->regs.value[focus->reg], said,
			       hint);
}

char *focus_blame(const struct trial *trial, const struct focus *focus)
{
	const struct reg *regs = trial->how.arch->regs;
	const char *name = focus->reg == REG_PC ? "pc" : regs[focus->reg].name;
	const char *guess = trial->judgement.verdict == VERDICT_BAD_GUESS
				    ? ", and this unwinder guessed wrong"
				    : "";
	g_autofree char *place = describe_frame(trial->sample, focus->step);

	if (trial->sample->truth != TRUTH_KNOWN)
		return g_strdup_printf(
			"Nobody is judged: the sample is %s, so it has no single truth.",
			truth_names[trial->sample->truth]);
	if (trial->answer->kind == ANSWER_NOT_ASKED)
		return g_strdup("Nobody is judged: the unwinder does not declare this architecture "
				"and layout.");
	if (trial->answer->kind != ANSWER_FRAMES)
		return g_strdup("The unwinder or its adapter is at fault: it must answer every "
				"sample, if only to refuse it.");
	if (regset_any(trial->judgement.faults[VERDICT_DOUBT]))
		return g_strdup_printf("framecheck may be at fault: the unwinder got past %s by "
				       "CFI, where the checker says that nobody can.",
				       place);
	if (!focus->differs)
		return g_strdup("Nobody is at fault: every frame and register is right.");
	if (focus->obstacle == EVIDENCE_COMPLETE)
		return blame_unwinder(trial, focus, name, place);
	if (focus->obstacle == EVIDENCE_BAD_CFI)
		return g_strdup_printf(
			"The program's toolchain or author is at fault: the CFI of %s contradicts "
			"the truth about %s, so no unwinder is judged on what depends on it.",
			place,
			focus->step_reg == REG_PC ? "the return address"
						  : regs[focus->step_reg].name);
	if (focus->obstacle == EVIDENCE_NO_CFI && focus->step == trial->evidence.first_borrowing)
		return g_strdup_printf("Nobody need know frame %zu's %s: the CFI of %s takes it "
				       "from a register that its callee was free to change%s.",
				       focus->frame, name, place, guess);
	if (focus->obstacle == EVIDENCE_NO_CFI)
		return g_strdup_printf("The program is at fault: %s has no CFI for frame %zu's %s, "
				       "so an unwinder can only stop or guess%s.",
				       place, focus->frame, name, guess);
	if (trial->judgement.verdict == VERDICT_PASS || !focus->reported)
		return g_strdup_printf("Nobody is at fault: frame %zu's %s needs a register or "
				       "stack bytes that this input leaves out.",
				       focus->frame, name);
	return g_strdup_printf("The unwinder is at fault: this input leaves out what frame %zu's "
			       "%s needs, but it reported 0x%" PRIx64
			       " instead of leaving it unknown.",
			       focus->frame, name, focus->value);
}

bool focus_shows_frame(const struct trial *trial, const struct focus *focus, size_t index)
{
	enum {
		CONTEXT = 8
	};

	return index < CONTEXT || index + 2 >= trial_frame_count(trial) ||
	       (index + CONTEXT >= focus->frame && index <= focus->frame + CONTEXT);
}
