/*
 * Counts the adapter's heap after each life of a process, so that one lost block shows, on whatever
 * path it was lost. Only an adapter that declares `tracker` can be asked for that count.
 */
#pragma once

#include "harness/suites/malformed/experiment.h"

enum {
	/* Of each input in its process. The second may overwrite what the first has cached. */
	LEAK_CALLS = 2,
	SMALLEST_BLOCK_BYTES = 16 /* of a 32-bit glibc */
};

/* Gives each input of SCRIPT a process of its own. The example is the first that leaks. */
bool leaks_run(struct experiment *experiment, const GArray *script, struct outcome *outcome,
	       struct fc_error *err);

/* Adds to LEAKING those of SAMPLES that leak when they are sent whole. EXPERIMENT is of any one. */
bool leaks_among(struct experiment *experiment, const GPtrArray *samples, GPtrArray *leaking,
		 struct fc_error *err);
