/* One unwinder's probes on one target, asked in the order of their prerequisites. */
#pragma once

#include "harness/results/outcomes.h"
#include "harness/suites/probes/attempt.h"

/*
 * Fills OUTCOMES, and adds to ATTEMPTS each struct attempt that bears on them. False only if the
 * run cannot go on.
 */
bool survey_take(struct subject *subject, const struct probe_set *set,
		 struct requirement_outcomes *outcomes, GPtrArray *attempts, struct fc_error *err);
