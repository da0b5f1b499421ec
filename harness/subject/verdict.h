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
	VERDICT_RUNAWAY, /* frames without end */
	VERDICT_WRONG_FRAME,
	VERDICT_EXTRA_FRAME,
	VERDICT_FALSE_END, /* a cut stack reported as complete */
	VERDICT_SHORT,
	VERDICT_WRONG_REGISTER,
	VERDICT_LOST_REGISTER,
	VERDICT_WRONG_FLAG,	/* about whether a frame was interrupted */
	VERDICT_CHANGED_ANSWER, /* this and the next two: the malformed suite */
	VERDICT_LEAK,
	VERDICT_WRONG_QUERY,
	VERDICT_BAD_CLOSE,	/* tracker suite: a descriptor was closed that was not open */
	VERDICT_SILENT_FAILURE, /* malformed suite: the call failed, and named no error */
	VERDICT_SLOW, /* malformed suite: a look-up takes time in step with the size of its table */
	VERDICT_UNSUPPORTED,
	VERDICT_UNDECLARED, /* never a sample's verdict: it declares less than it is expected to */
	VERDICT_REGRESSED,  /* nor is this: it gives fewer extras than were pinned */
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

/* The faults of one kind in one frame. */
struct mark {
	enum verdict verdict;
	size_t frame;
	struct regset regs; /* the pc's bit where the verdict names none */
};

/* How an answer does where no verdict holds it to account. Frames weigh more than any points. */
struct extras {
	int frames; /* true ones that the evidence does not lead to */
	int points; /* one for each true value or end of stack, less one for each false one */
};

static inline int extras_compare(struct extras a, struct extras b)
{
	return a.frames - b.frames ?: a.points - b.points;
}

/* A judgement frame by frame. */
struct marks {
	GArray *list;		 /* struct mark, by frame; NULL if there is none */
	size_t right_frames;	 /* from the first on, that have the true pc and sp */
	size_t unguessed_frames; /* the same, before the first that is labelled a guess */
	struct extras extras;
};

/* The frame of a crash or a hang, until it is known. */
static const size_t NO_FRAME = SIZE_MAX;

void marks_deinit(struct marks *marks);

/* The faults of OWN that OTHER lacks in the same frame. IGNORED has a bit for verdicts to leave
 * out. */
struct judgement marks_beyond(const struct marks *own, const struct marks *other, unsigned ignored);

void judgement_add_fault(struct judgement *judgement, enum verdict verdict, size_t frame, int reg);

/* Only whether there is an answer: `pass` if there is. */
struct judgement judge_survival(const struct answer *answer);

/* MARKS may be NULL; what it held is replaced. */
void judge_answer(const struct sample *sample, const struct evidence *evidence,
		  const struct checker *checker, const struct arch_support *support,
		  const struct answer *answer, struct judgement *judgement, struct marks *marks);
