/* How one unwinder stands with each requirement on one target. Probes decide it, or cases. */
#pragma once

#include "harness/subject/verdict.h"

enum outcome_kind {
	OUTCOME_NOT_EXERCISED,
	OUTCOME_NOT_DECLARED,
	OUTCOME_BLOCKED,
	OUTCOME_MET,
	OUTCOME_FAILED,
	OUTCOME_KINDS,
};

extern const char *const outcome_names[OUTCOME_KINDS];

/* Verdicts that one missing feature gives by turns, as a fallback finds a frame or none. */
enum symptom {
	SYMPTOM_NO_ANSWER,
	SYMPTOM_REFUSAL,
	SYMPTOM_FRAME,
	SYMPTOM_WRONG_REGISTER,
	SYMPTOM_LOST_REGISTER,
	SYMPTOM_OTHER,
	SYMPTOM_DOUBT,
	SYMPTOM_KINDS,
};

extern const char *const symptom_names[SYMPTOM_KINDS];

enum symptom symptom_of(enum verdict verdict);

struct requirement_outcome {
	enum outcome_kind kind;
	bool is_probed;			      /* it has probes on this target */
	const struct requirement *blocked_by; /* one that failed; or NULL */
	/* What its probes showed. Only the run that asked them has this. */
	unsigned symptoms;	  /* a bit for each */
	struct regset right_regs; /* that were judged, and right in all of them */
	bool drops_frame;	  /* the frame whose own step needs it was not reported */
	bool fails_anew;	  /* no entry excuses some fault of theirs */
	/* From results_charge(). */
	uint64_t steps, faults; /* in the run's recordings; the first includes the second */
	bool is_new, is_fatal;	/* some of the faults are */
};

struct requirement_outcomes {
	guint unwinder; /* its index */
	const struct arch *arch;
	bool is_probed;
	struct requirement_outcome of[REQUIREMENT_COUNT];
};

/* Whether reports list it: the target has it, or the run met it. */
bool outcome_is_listed(const struct requirement_outcomes *outcomes, enum requirement_id id);

struct core_score {
	unsigned met, asked; /* of the core requirements that have probes and are declared */
};

/* OUTCOMES may be NULL. */
struct core_score outcomes_core_score(const struct requirement_outcomes *outcomes);
