/* The case form-limits: a valid file that libdw may give up on must not lead to a false frame. */
#pragma once

#include "harness/reproducer/reproducer.h"
#include "harness/suites/malformed/experiment.h"

bool form_limits_run(struct experiment *experiment, GArray *script, struct outcome *outcome,
		     struct fc_error *err);

void form_limits_expect(struct reproducer *out, const struct arch *arch);
