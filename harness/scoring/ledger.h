/* From judged trials and expectations to tallies and findings. */
#pragma once

#include "harness/run/run.h"

/* One unwinder's trials of samples of one block, in one setting. */
struct scoring {
	const struct sample_block *block;
	guint unwinder; /* its index */
	const struct setting *setting;
	enum layout layout;
	const struct trial *trials;
	size_t count;
	bool by_frames;	 /* each is one answer, judged frame by frame, and not a sum of many */
	uint64_t inputs; /* that a case derived from them */
	/* For the probes. */
	const struct requirement *failed; /* whose probe these are, if it failed; or NULL */
	const char *options;		  /* that `explain` needs to ask the same; or NULL */
	bool is_unasked;		  /* the run is of other suites: faults are only noted */
};

/* Only the answer to a whole sample is held to its pinned extras. */
static inline bool has_extras(const struct scoring *scoring, const struct trial *trial)
{
	return !scoring->setting->suite->has_cases && trial->how.stack_bytes == SIZE_MAX &&
	       trial->judgement.verdict != VERDICT_NOT_RUN &&
	       !verdict_is_fatal(trial->judgement.verdict);
}

struct cell cell_of(const struct unwinder *unwinder, const struct arch *arch, enum layout layout,
		    const struct setting *setting);

/* The sums of SCORING, which must outlive it. */
struct ledger *ledger_create(const struct job *job, const struct scoring *scoring);
void ledger_destroy(struct ledger *ledger);
DEFINE_AUTO(ledger, ledger_destroy)

/* For each of the trials in turn. DATA is the ledger, so that this suits a policy's `take`. */
void ledger_add(void *data, const struct trial *trial);

/* Adds the sums to the job's results. Only this takes its lock. */
void ledger_report(const struct ledger *ledger);

/* All of that, for trials that have been judged. */
void score_trials(const struct job *job, const struct scoring *scoring);

/* A whole run, and what its end shows of the expectations. NULL if it could not be finished. */
struct results *score_run(const struct run_options *options, struct fc_error *err);
