/* Replays recordings to unwinders and judges the answers, in parallel, with one possible result. */
#pragma once

#include "harness/judge/expectations.h"
#include "harness/judge/selection.h"

struct pc_number {
	const struct arch *arch;
	int number;
};

/* How samples are cut down and handed over, whatever the layout. */
struct replay_options {
	size_t stack_bytes;
	GArray *pc_numbers; /* struct pc_number; the last for a target wins. May be NULL */
	double timeout;
	char **wrapper; /* may be NULL */
};

struct presentation replay_presentation(const struct replay_options *options,
					const struct recording *recording, enum layout layout);

/* A run of samples that is replayed as one process. Where blocks end depends on the recording
 * alone. */
struct sample_block {
	const struct recording *recording;
	const char *key; /* the recording's; NULL unless there are expectations or an observer */
	GPtrArray *samples;
};

/* One unwinder's judgements of one block in one layout. */
struct block_outcome {
	const struct sample_block *block;
	guint unwinder; /* its index */
	struct cell cell;
	const struct evidence *evidence;
	const struct judgement *judgements;
	const char *const *details; /* interned, or NULL */
};

struct run_options {
	const struct suite *suite;
	const GPtrArray *recordings, *unwinders;
	const GPtrArray *expectations; /* NULL, or one for each unwinder */
	unsigned layouts;
	uint64_t cases; /* of the malformed suite; 0 for all */
	struct replay_options replay;
	unsigned jobs;
	bool strict;	     /* a bad guess fails too */
	bool allow_unlisted; /* a foreign unwinder with no expectation file fails nothing */
	bool one_sample;
	uint64_t sample;
	struct selection selection;
	bool is_shard; /* other runs judge the rest */

	/* Both may be NULL. No two calls run at once. */
	void (*progress)(void *context, uint64_t done, uint64_t total);
	void (*observe)(void *context, const struct block_outcome *outcome);
	void *context;
};

/* Whether samples are left out, so that an expected finding may well not occur. */
bool run_is_partial(const struct run_options *options);

/* Whether the unwinder with that index gets only a few of the run's samples. */
bool run_thins(const struct run_options *options, guint unwinder);

/* Sorted results, or NULL if the run could not be finished. */
struct results *run_check(const struct run_options *options, struct fc_error *err);
