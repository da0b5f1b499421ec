/* What a run does with each block of samples. `check --suite NAME` chooses. */
#pragma once

#include "harness/judge/run.h"

/* Each job of a run creates a state of its own. LOCK guards RESULTS. */
struct suite {
	const char *name;
	void *(*create)(const struct run_options *options, struct results *results, GMutex *lock);
	/* False only if the run cannot go on. */
	bool (*judge_block)(void *state, const struct sample_block *block, struct fc_error *err);
	void (*destroy)(void *state);
};

/* Whole samples, as they were recorded: the default. */
extern const struct suite replay_suite;

/* NULL if there is no such suite. */
const struct suite *suite_named(const char *name, struct fc_error *err);
