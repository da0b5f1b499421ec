/* What an unwinder did with one sample, given what the evidence allowed. docs/verdicts.md has the
 * rules. */
#pragma once

#include "harness/checker/evidence.h"
#include "harness/subject/answer.h"
#include "harness/subject/description.h"

/* Worst first. */
enum verdict {
	VERDICT_CRASH,
	VERDICT_HANG,
	VERDICT_PROTOCOL_ERROR,
	VERDICT_RUNAWAY, /* malformed suite: frames without end */
	VERDICT_WRONG_FRAME,
	VERDICT_EXTRA_FRAME,
	VERDICT_FALSE_END, /* malformed suite: a cut stack reported as complete */
	VERDICT_SHORT,
	VERDICT_WRONG_REGISTER,
	VERDICT_LOST_REGISTER,
	VERDICT_CHANGED_ANSWER, /* this and the next two: the malformed suite */
	VERDICT_LEAK,
	VERDICT_WRONG_QUERY,
	VERDICT_BAD_CLOSE, /* tracker suite: a descriptor was closed that was not open */
	VERDICT_UNSUPPORTED,
	VERDICT_BAD_GUESS,
	/*
	 * A finding about the checker, never a sample's verdict: right by
	 * CFI where nobody can be.
	 */
	VERDICT_DOUBT,
	VERDICT_PASS,
	VERDICT_NOT_RUN,
	VERDICT_COUNT,
	FAULT_KINDS = VERDICT_PASS,
};

extern const char *const verdict_names[VERDICT_COUNT];

static inline bool verdict_names_register(enum verdict verdict)
{
	return verdict == VERDICT_WRONG_FRAME || verdict == VERDICT_WRONG_REGISTER ||
	       verdict == VERDICT_LOST_REGISTER;
}

/* Whether the adapter gave no answer at all. */
static inline bool verdict_is_fatal(enum verdict verdict)
{
	return verdict <= VERDICT_PROTOCOL_ERROR;
}

/* Whether a finding of this kind fails the run when nothing expects it. */
static inline bool verdict_fails(enum verdict verdict, bool strict)
{
	return verdict != VERDICT_BAD_GUESS || strict;
}

struct judgement {
	enum verdict verdict;
	bool whole_stack; /* every pc, and every sp it gave, was right, whatever the evidence */
	/* Every fault, by kind and register. A kind that names no register uses the pc's bit. */
	struct regset faults[FAULT_KINDS];
	/* Where the verdict's fault first shows. */
	size_t frame;
	int reg;
};

void judgement_add_fault(struct judgement *judgement, enum verdict verdict, size_t frame, int reg);

/* Only whether there is an answer: `pass` if there is. */
struct judgement judge_survival(const struct answer *answer);

void judge_answer(const struct sample *sample, const struct evidence *evidence,
		  const struct checker *checker, const struct arch_support *support,
		  const struct answer *answer, struct judgement *judgement);
