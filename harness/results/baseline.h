/* A gate that needs no reasons: whatever got worse since an earlier run fails. */
#pragma once

#include "harness/results/results.h"

/* Adds to RESULTS a `regressed` finding for each thing that broke since OLD, and keeps the diff. */
bool baseline_apply(struct results *results, const struct results *old, struct fc_error *err);
