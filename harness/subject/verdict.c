#include "harness/subject/verdict.h"

const char *const verdict_names[VERDICT_COUNT] = {
	"crash",	  "hang",      "protocol-error", "runaway",	   "wrong-frame",
	"extra-frame",	  "false-end", "short",		 "wrong-register", "lost-register",
	"changed-answer", "leak",      "wrong-query",	 "bad-close",	   "unsupported",
	"bad-guess",	  "doubt",     "pass",		 "not-run",
};

struct hearing {
	const struct sample *sample;
	const struct evidence *evidence;
	const struct checker *checker;
	const struct arch_support *support;
	struct judgement *judgement;
	bool guessing; /* this frame or an earlier one is labelled a guess */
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

/* A value that is false counts as FAILURE unless an obstacle excuses it. */
static void add_falsehood(const struct hearing *hearing, enum verdict failure, size_t frame,
			  int reg)
{
	const enum evidence_kind obstacle =
		obstacle_to(&hearing->evidence->frames[frame], regset_of(reg));

	if (obstacle == EVIDENCE_NO_CFI ||
	    (obstacle == EVIDENCE_OUTSIDE_SAMPLE && hearing->guessing))
		judgement_add_fault(hearing->judgement, VERDICT_BAD_GUESS, frame, reg);
	else if (obstacle != EVIDENCE_BAD_CFI)
		judgement_add_fault(hearing->judgement, failure, frame, reg);
}

/* False if it is not the true frame, so that nothing after it can be compared. */
static bool judge_frame(const struct hearing *hearing, size_t index,
			const struct answer_frame *frame)
{
	const struct true_frame *truth = hearing->sample->frames[index];
	const struct obstacles *obstacles = &hearing->evidence->frames[index];
	const struct regset judged =
		regset_minus(regset_and(regset_and(hearing->support->regs, truth->regs.known),
					regset_or(REGSET_PC_SP, hearing->checker->preserved)),
			     truth->violated);
	struct regset wrong = {0};
	struct regs reported;

	answer_frame_regs(frame, hearing->checker->arch, &reported);
	const struct regset given = regset_and(judged, reported.known);

	regset_each (reg, given) {
		if ((reported.value[reg] ^ truth->regs.value[reg]) & hearing->support->masks[reg])
			regset_add(&wrong, reg);
	}
	const struct regset wrong_place = regset_and(wrong, REGSET_PC_SP);

	regset_each (reg, wrong_place)
		add_falsehood(hearing, VERDICT_WRONG_FRAME, index, reg);
	if (regset_any(wrong_place))
		return false;
	regset_each (reg, wrong)
		add_falsehood(hearing, VERDICT_WRONG_REGISTER, index, reg);

	if (index < hearing->evidence->first_obstructed) {
		const struct regset lost =
			regset_minus(regset_minus(judged, given), obstructed_regs(obstacles));

		regset_each (reg, lost)
			judgement_add_fault(hearing->judgement, VERDICT_LOST_REGISTER, index, reg);
	} else if (index == hearing->evidence->first_obstructed && frame->method == METHOD_CFI) {
		const enum evidence_kind obstacle =
			obstacle_to(obstacles, regset_and(given, REGSET_PC_SP));

		/* One that trusts callees with scratch registers does get past a borrowed value. */
		if (obstacle == EVIDENCE_BAD_CFI ||
		    (obstacle == EVIDENCE_NO_CFI && index <= hearing->evidence->first_borrowing))
			judgement_add_fault(hearing->judgement, VERDICT_DOUBT, index, REG_PC);
	}
	return true;
}

static void judge_frames(struct hearing *hearing, const struct answer *answer)
{
	const size_t depth = hearing->sample->frame_count, count = answer->frame_count;

	for (size_t i = 0; i < count; i++) {
		hearing->guessing |= answer->frames[i].method == METHOD_GUESS;
		if (i == depth) {
			add_falsehood(hearing, VERDICT_EXTRA_FRAME, i, REG_PC);
			return;
		}
		if (!judge_frame(hearing, i, &answer->frames[i]))
			return;
	}
	if (count < MIN(depth, hearing->evidence->first_obstructed))
		judgement_add_fault(hearing->judgement,
				    count == 0 && answer->stop == STOP_REFUSED ? VERDICT_UNSUPPORTED
									       : VERDICT_SHORT,
				    count, REG_PC);
	hearing->judgement->whole_stack = count == depth;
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
		  const struct answer *answer, struct judgement *judgement)
{
	*judgement = sample->truth == TRUTH_KNOWN ? judge_survival(answer)
						  : (struct judgement){.verdict = VERDICT_NOT_RUN};
	if (judgement->verdict == VERDICT_PASS)
		judge_frames(&(struct hearing){.sample = sample,
					       .evidence = evidence,
					       .checker = checker,
					       .support = support,
					       .judgement = judgement},
			     answer);
}
