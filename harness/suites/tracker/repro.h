/* A finding of the tracker suite, as lines for a reproducer. */
#pragma once

#include "harness/suites/suite.h"

bool story_reproduce(struct reproducer *out, const struct question *question, struct fc_error *err);
