/* What the faults of a run come to: bugs, and the outcome of each requirement. */
#pragma once

#include "harness/results/results.h"

/* A bug's share of one unwinder on one target. */
struct bug_place {
	guint unwinder; /* its index */
	const struct arch *arch;
	struct regset regs; /* for the verdicts that name one */
	/* In the setting and the register in which it is most frequent. */
	uint64_t samples, judged;
	const struct setting *setting;
	uint64_t frames_lost, stacks_lost; /* in the setting where they are most */
};

/* What a maintainer fixes once: one subject's faults that have the same cause. */
struct bug {
	const char *subject;
	char *id; /* the same in any run that has it */
	char *title;
	const char *entry, *reason;   /* of its expectation, or NULL */
	struct features requirements; /* empty if it is unexplained */
	enum requirement_level level; /* the highest of theirs */
	unsigned frequency;	      /* in real programs, of the one that they need most */
	GPtrArray *records;	      /* its struct fault_count, which the results own */
	char *hints;		      /* where unexplained faults gather; or NULL */
	bool is_new;		      /* it fails the run */
	bool is_loose;		      /* only recordings that do not repeat exactly have it */
	unsigned verdicts;	      /* a bit for each */
	GPtrArray *settings;	      /* in which it shows */
	GArray *places;		      /* struct bug_place, by target and unwinder */
	uint64_t samples;	      /* over its targets, of the unwinder that has most on each */
	uint64_t faults, frames_lost,
		stacks_lost; /* like the samples, these leave out the probes */
	struct fault_count example;
};

/* Fills results->bugs, in the order of reports, and completes results->outcomes. */
void results_charge(struct results *results);

/* What makes the faults of one subject one bug, if they repeat. The caller frees it. */
char *fault_bug_id(const struct fault_count *faults);

static inline bool fault_is_unexplained(const struct fault_count *faults)
{
	return !faults->charged && !faults->finding.expectation;
}

static inline bool bug_is_only_probed(const struct bug *bug)
{
	return bug->settings->len == 1 && bug->settings->pdata[0] == &probes_setting;
}

/* "lost-register rbx", or "short, wrong-frame". The caller frees both. */
char *bug_symptoms(const struct bug *bug);
/* "aarch64 x86_64" */
char *bug_arches(const struct bug *bug);

bool bug_lies_in(const struct bug *bug, guint unwinder, const struct arch *arch);
