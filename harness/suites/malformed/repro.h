/* A finding of the malformed suite, or of a whole sample, as lines for a reproducer. */
#pragma once

#include "harness/suites/suite.h"

bool case_reproduce(struct reproducer *out, const struct question *question, struct fc_error *err);
