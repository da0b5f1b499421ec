#include "harness/subject/verdict.h"

const char *const verdict_names[VERDICT_COUNT] = {
	"crash",	  "hang",	    "protocol-error", "runaway",	"wrong-frame",
	"extra-frame",	  "false-end",	    "short",	      "wrong-register", "lost-register",
	"wrong-flag",	  "changed-answer", "leak",	      "wrong-query",	"bad-close",
	"silent-failure", "slow",	    "unsupported",    "undeclared",	"regressed",
	"bad-guess",	  "doubt",	    "pass",	      "not-run",
};

enum {
	USUAL_MARKS = 16 /* a lost register has one in each frame */
};

struct hearing {
	const struct sample *sample;
	const struct evidence *evidence;
	const struct checker *checker;
	const struct arch_support *support;
	struct judgement *judgement;
	struct marks *marks; /* may be NULL */
	bool guessing;	     /* this frame or an earlier one is labelled a guess */
	struct extras extras;
};

void judgement_add_fault(struct judgement *judgement, enum verdict verdict, size_t frame, int reg)
{
	regset_add(&judgement->faults[verdict], verdict_names_register(verdict) ? reg : REG_PC);
	if (verdict < judgement->verdict && verdict != VERDICT_DOUBT) {
		judgement->verdict = verdict;
		judgement->frame = frame;
		judgement->reg = reg;
	}
}

void marks_deinit(struct marks *marks)
{
	g_clear_pointer(&marks->list, g_array_unref);
	*marks = (struct marks){0};
}

struct judgement marks_beyond(const struct marks *own, const struct marks *other, unsigned ignored)
{
	const struct mark *old = other->list ? (void *)other->list->data : NULL;
	const guint old_count = other->list ? other->list->len : 0;
	struct judgement judgement = {.verdict = VERDICT_PASS};

	for (guint i = 0, next = 0; own->list && i < own->list->len; i++) {
		struct mark mark = g_array_index(own->list, struct mark, i);

		if (ignored >> mark.verdict & 1)
			continue;
		while (next < old_count && old[next].frame < mark.frame)
			next++;
		for (guint k = next; k < old_count && old[k].frame == mark.frame; k++) {
			if (old[k].verdict == mark.verdict)
				mark.regs = regset_minus(mark.regs, old[k].regs);
		}
		regset_each (reg, mark.regs)
			judgement_add_fault(&judgement, mark.verdict, mark.frame, reg);
	}
	return judgement;
}

static void add_mark(struct marks *marks, struct mark mark)
{
	if (!marks)
		return;
	marks->list = marks->list ?: g_array_sized_new(FALSE, FALSE, sizeof(mark), USUAL_MARKS);
	g_array_append_val(marks->list, mark);
}

static void add_faults(const struct hearing *hearing, enum verdict verdict, size_t frame,
		       struct regset regs)
{
	struct regset *all = &hearing->judgement->faults[verdict];

	if (!regset_any(regs))
		return;
	judgement_add_fault(hearing->judgement, verdict, frame, regset_next(regs, 0));
	regs = verdict_names_register(verdict) ? regs : regset_of(REG_PC);
	*all = regset_or(*all, regs);
	add_mark(hearing->marks, (struct mark){.verdict = verdict, .frame = frame, .regs = regs});
}

/* Values that are false count as FAILURE unless an obstacle excuses them. */
static void add_falsehoods(const struct hearing *hearing, enum verdict failure, size_t frame,
			   struct regset regs)
{
	const struct obstacles *obstacles = &hearing->evidence->ways[frame]->obstacles;
	const struct regset answerable =
		regset_minus(regs, hearing->support->medium == MEDIUM_SAMPLE
					   ? obstacles->bad_cfi
					   : regset_or(obstacles->bad_cfi, obstacles->outside));
	const struct regset guessed = regset_and(
		answerable, hearing->guessing ? obstructed_regs(obstacles) : obstacles->no_cfi);

	add_faults(hearing, VERDICT_BAD_GUESS, frame, guessed);
	add_faults(hearing, failure, frame, regset_minus(answerable, guessed));
}

/* Whether the checker said that nobody can get this frame by CFI, and yet the unwinder did. */
static bool raises_doubt(const struct evidence *evidence, size_t index, struct regset given)
{
	const enum evidence_kind obstacle =
		obstacle_to(&evidence->ways[index]->obstacles, regset_and(given, REGSET_PC_SP));

	/* It may scan past a damaged index, trust callees with scratch registers, or have the file.
	 */
	return index == evidence->first_obstructed && !evidence->has_damage &&
	       evidence->kind != EVIDENCE_UNREADABLE &&
	       (obstacle == EVIDENCE_BAD_CFI ||
		(obstacle == EVIDENCE_NO_CFI && index <= evidence->first_borrowing));
}

/* False if it is not the true frame, so that nothing after it can be compared. */
static bool judge_frame(struct hearing *hearing, size_t index, const struct answer *answer)
{
	const struct answer_frame *frame = &answer->frames[index];
	const struct true_frame *truth = hearing->sample->frames[index];
	const struct regset judged =
		regset_and(hearing->evidence->ways[index]->judged, hearing->support->regs);
	const struct frame_match reported = answer_frame_compare(
		frame, hearing->checker->arch, &truth->regs, hearing->support->masks);
	const struct regset given = regset_and(judged, reported.given),
			    wrong = regset_and(judged, reported.wrong);

	if (regset_any(regset_and(wrong, REGSET_PC_SP))) {
		add_falsehoods(hearing, VERDICT_WRONG_FRAME, index,
			       regset_and(wrong, REGSET_PC_SP));
		return false;
	}
	if (regset_any(wrong))
		add_falsehoods(hearing, VERDICT_WRONG_REGISTER, index, wrong);
	const bool is_extra = index >= hearing->evidence->first_obstructed;
	const struct regset owed =
		is_extra
			? (struct regset){0}
			: regset_minus(judged,
				       obstructed_regs(&hearing->evidence->ways[index]->obstacles));
	/* Either mark suits a trampoline. No call leads to it, so to mark it is an extra. */
	const bool is_trampoline = truth->caller && truth->caller->interrupted;
	const bool is_mismarked = hearing->support->marks_interrupted &&
				  frame->interrupted != truth->interrupted && !is_trampoline &&
				  !(answer->at_limit && index + 1 == answer->frame_count);

	hearing->extras.frames += is_extra;
	hearing->extras.points += (is_trampoline && frame->interrupted) - is_mismarked;
	if (regset_any(regset_minus(given, owed)))
		hearing->extras.points += regset_count(regset_minus(given, owed)) -
					  2 * regset_count(regset_minus(wrong, owed));
	if (is_extra && frame->method == METHOD_CFI &&
	    raises_doubt(hearing->evidence, index, given))
		add_faults(hearing, VERDICT_DOUBT, index, regset_of(REG_PC));
	add_faults(hearing, VERDICT_LOST_REGISTER, index, regset_minus(owed, given));
	/* A guess cannot know. */
	if (is_mismarked && !is_extra && !hearing->guessing)
		add_faults(hearing, VERDICT_WRONG_FLAG, index, regset_of(REG_PC));
	return true;
}

/* For an answer all of whose frames are true. */
static void judge_stop(const struct hearing *hearing, const struct answer *answer)
{
	const struct evidence *evidence = hearing->evidence;
	const size_t depth = hearing->sample->frame_count, count = answer->frame_count;
	const size_t end = evidence->first_obstructed;
	/* A debugger keeps a frame once it has its CFA, and a real core has the bytes for that. */
	const bool last_is_optional = hearing->support->medium != MEDIUM_SAMPLE && end > 1 &&
				      end < depth &&
				      obstacle_to(&evidence->ways[end]->obstacles, REGSET_PC_SP) ==
					      EVIDENCE_OUTSIDE_SAMPLE;

	if (count < MIN(depth, end - last_is_optional))
		add_faults(hearing,
			   count == 0 && answer->stop == STOP_REFUSED ? VERDICT_UNSUPPORTED
								      : VERDICT_SHORT,
			   count, regset_of(REG_PC));
	else if (count < depth && evidence->kind == EVIDENCE_OUTSIDE_SAMPLE &&
		 hearing->support->medium == MEDIUM_SAMPLE &&
		 hearing->support->gives_stop_reasons && answer->stop == STOP_END_OF_STACK &&
		 obstacle_to(&evidence->ways[count]->obstacles, REGSET_PC_SP) ==
			 EVIDENCE_OUTSIDE_SAMPLE &&
		 !hearing->guessing)
		add_faults(hearing, VERDICT_FALSE_END, count, regset_of(REG_PC));
}

static void judge_frames(struct hearing *hearing, const struct answer *answer)
{
	const size_t depth = hearing->sample->frame_count, count = answer->frame_count;
	size_t right = 0, unguessed = 0;

	for (; right < count; right++) {
		hearing->guessing |= answer->frames[right].method == METHOD_GUESS;
		if (right == depth)
			add_falsehoods(hearing, VERDICT_EXTRA_FRAME, right, regset_of(REG_PC));
		if (right == depth || !judge_frame(hearing, right, answer))
			break;
		unguessed += !hearing->guessing;
	}
	if (right == count)
		judge_stop(hearing, answer);
	/* The limit allows a frame for each word of the stack, and some hundreds more. */
	if (answer->at_limit && count > depth)
		add_faults(hearing, VERDICT_RUNAWAY, count - 1, regset_of(REG_PC));
	hearing->judgement->whole_stack =
		right == depth && (count == depth || hearing->sample->truth == TRUTH_PARTIAL);
	/* Past a partial truth, anything may be right. */
	if (right < depth || hearing->sample->truth == TRUTH_KNOWN)
		hearing->extras.points += right < count			      ? -1
					  : answer->stop != STOP_END_OF_STACK ? 0
					  : right == depth		      ? 1
									      : -1;
	if (hearing->marks) {
		hearing->marks->extras = hearing->extras;
		hearing->marks->right_frames = right;
		hearing->marks->unguessed_frames = unguessed;
	}
}

struct judgement judge_survival(const struct answer *answer)
{
	static const enum verdict failures[] = {
		[ANSWER_CRASH] = VERDICT_CRASH,
		[ANSWER_HANG] = VERDICT_HANG,
		[ANSWER_GARBAGE] = VERDICT_PROTOCOL_ERROR,
	};
	struct judgement judgement = {.verdict = answer->kind == ANSWER_NOT_ASKED ? VERDICT_NOT_RUN
										  : VERDICT_PASS};

	if (answer->kind != ANSWER_NOT_ASKED && answer->kind != ANSWER_FRAMES)
		judgement_add_fault(&judgement, failures[answer->kind], 0, REG_PC);
	return judgement;
}

void judge_answer(const struct sample *sample, const struct evidence *evidence,
		  const struct checker *checker, const struct arch_support *support,
		  const struct answer *answer, struct judgement *judgement, struct marks *marks)
{
	*judgement = sample_has_truth(sample) ? judge_survival(answer)
					      : (struct judgement){.verdict = VERDICT_NOT_RUN};
	if (marks)
		marks_deinit(marks);
	if (verdict_is_fatal(judgement->verdict))
		add_mark(marks, (struct mark){.verdict = judgement->verdict,
					      .frame = NO_FRAME,
					      .regs = regset_of(REG_PC)});
	if (judgement->verdict == VERDICT_PASS)
		judge_frames(&(struct hearing){.sample = sample,
					       .evidence = evidence,
					       .checker = checker,
					       .support = support,
					       .judgement = judgement,
					       .marks = marks},
			     answer);
}
