/* The cases in which many samples go through one adapter. */
#pragma once

#include "harness/suites/malformed/experiment.h"

/* As case_run(). */
bool stream_run(struct experiment *experiment, enum case_id id, GArray *script,
		struct outcome *outcome, struct fc_error *err);
