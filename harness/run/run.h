/* Hands blocks of samples to the suites, in parallel, with one possible result. */
#pragma once

#include "harness/known/expectations.h"
#include "harness/run/selection.h"
#include "harness/subject/trial.h"

/* Samples that are replayed as one process. Where blocks end depends on the recording alone. */
struct sample_block {
	const struct recording *recording;
	const char
		*key; /* the recording's; NULL unless samples are pinned or their verdicts kept */
	GPtrArray *samples;
};

/* What one thread of a run has. */
struct job {
	const struct run_options *options;
	GPtrArray *subjects; /* one for each unwinder */
	struct results *results;
	GMutex *lock; /* guards the results, which all jobs share */
};

struct run_options {
	/* False only if the run cannot go on. */
	bool (*judge_block)(const struct job *job, const struct sample_block *block,
			    struct fc_error *err);
	/* Before the first block and after the last. Each may be NULL. */
	bool (*probe)(struct results *results, const struct run_options *options,
		      struct fc_error *err);
	bool (*review)(struct results *results, const struct run_options *options,
		       struct fc_error *err);
	const GPtrArray *all_settings;
	/* The run owns these. */
	GPtrArray *settings; /* those that it covers */
	GPtrArray *recordings, *unwinders;
	GPtrArray *expectations; /* NULL, or one for each unwinder */
	GPtrArray *seen;  /* NULL, or for each unwinder the struct pins that gets its faults */
	GPtrArray *gated; /* NULL, or the subjects that `allow_unlisted` does not hold for */
	bool by_cause; /* entries that name only a symptom cover nothing, so that they get new ones
			*/

	unsigned layouts;
	bool names_layouts; /* the user did */
	struct replay_options replay;
	unsigned jobs;
	bool strict;	     /* a bad guess fails too */
	bool keeps_optional; /* an optional requirement fails where the pins say that it was met */
	bool allow_unlisted; /* a foreign unwinder with no expectation file fails nothing */
	bool only_notes;     /* no fault fails the run, since a baseline decides */
	bool keeps_sample_verdicts;
	bool is_timed; /* adapters are asked how long their unwinder took */
	bool one_sample;
	uint64_t sample;
	struct selection selection;
	bool is_shard;					 /* other runs judge the rest */
	void (*progress)(uint64_t done, uint64_t total); /* may be NULL; no two calls run at once */
};

/* Whether that unwinder gets every sample, here or in another shard. */
bool run_is_whole(const struct run_options *options, guint unwinder);

/* Whether it is slow, and so gets only a few of them. */
bool run_thins(const struct run_options *options, guint unwinder);

/* Empty results that name the run's unwinders. */
struct results *run_results_create(const struct run_options *options);

/* Adds every block to RESULTS, and sorts them. False if the run could not be finished. */
bool run_blocks(struct results *results, const struct run_options *options, struct fc_error *err);

/* The same into new results; or NULL. */
struct results *run_check(const struct run_options *options, struct fc_error *err);

struct shard_place {
	unsigned index, count; /* from 1 */
	bool own_recordings;   /* --as-shard: every shard was given different ones */
	bool named_unwinders;  /* they were asked for, so each must judge something */
};

/* For results->shard. NULL on an error. */
json_t *shard_json(const struct shard_place *place, const struct results *results,
		   const struct run_options *options, struct fc_error *err);
