/* The case `file-fallback`: a return address that is not in the sample, but in its module's file.
 */
#pragma once

#include "harness/suites/malformed/experiment.h"

bool fallback_run(struct experiment *experiment, GArray *script, struct outcome *outcome,
		  struct fc_error *err);
