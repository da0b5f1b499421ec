/* Whether a look-up has become linear: the adapter's CPU time for the same work, at two sizes. */
#pragma once

#include "harness/suites/malformed/experiment.h"

/* The sample only names the target, which must be the adapter's host. Its programs are forged. */
bool scale_run(struct experiment *experiment, enum case_id id, struct outcome *outcome,
	       struct fc_error *err);
