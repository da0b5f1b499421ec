/* What the faults of a run come to: bugs, and the outcome of each requirement. */
#pragma once

#include "harness/results/charge.h"

/* A bug's share of one unwinder on one target. */
struct bug_place {
	guint unwinder; /* its index */
	const struct arch *arch;
	struct regset regs; /* for the verdicts that name one */
	/* In the setting and the register in which it is most frequent. */
	uint64_t samples, judged;
	const struct setting *setting;
};

/* What a maintainer fixes once: one subject's faults that have the same cause. */
struct bug {
	const char *subject;
	char *id; /* the same in any run that has it */
	char *title;
	const char *entry, *reason;    /* of its expectation, or NULL */
	struct features requirements;  /* empty if the cause is not isolated */
	const char *module, *function; /* where, if it is not isolated */
	bool is_new;		       /* it fails the run */
	bool is_loose;		       /* only recordings that do not repeat exactly have it */
	unsigned verdicts;	       /* a bit for each */
	GPtrArray *settings;	       /* in which it shows */
	GArray *places;		       /* struct bug_place, by target and unwinder */
	uint64_t samples;	       /* over its targets, of the unwinder that has most on each */
	uint64_t faults;
	double harm; /* by which bugs are ranked */
	struct fault_count example;
};

enum outcome_kind {
	OUTCOME_NOT_EXERCISED,
	OUTCOME_NOT_DECLARED,
	OUTCOME_BLOCKED,
	OUTCOME_MET,
	OUTCOME_FAILED,
	OUTCOME_KINDS,
};

extern const char *const outcome_names[OUTCOME_KINDS];

/* One unwinder on one target. */
struct requirement_outcomes {
	guint unwinder;
	const struct arch *arch;
	struct requirement_outcome {
		enum outcome_kind kind;
		uint64_t steps, faults; /* the first includes the second */
		bool is_new, is_fatal;	/* some of the faults are */
	} of[REQUIREMENT_COUNT];
};

/* Fills results->bugs, new ones first and then by harm, and results->outcomes. */
void results_charge(struct results *results);

/* Whether reports list it: the target needs it and the run could show it, or the run met it. */
bool outcome_is_listed(const struct requirement_outcomes *outcomes, enum requirement_id id);

/* "lost-register rbx", or "short, wrong-frame". The caller frees both. */
char *bug_symptoms(const struct bug *bug);
/* "aarch64 x86_64" */
char *bug_arches(const struct bug *bug);

bool bug_lies_in(const struct bug *bug, guint unwinder, const struct arch *arch);
