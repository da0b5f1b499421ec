/*
 * No truth has a caller's call-clobbered registers. So each gets a mark in the sample: the first
 * frame must have it in the right register, and the caller must not have it at all.
 */
#pragma once

#include "harness/reproducer/reproducer.h"
#include "harness/suites/malformed/experiment.h"

bool scratch_run(struct experiment *experiment, enum case_id id, GArray *script,
		 struct outcome *outcome, struct fc_error *err);

/* What the next call should give in place of OUTCOME's example. */
void scratch_expect(struct reproducer *out, const struct arch *arch, const struct outcome *outcome);
