/* How often real programs need a requirement, as `make field-scores` measured it. */
#pragma once

#include "harness/checker/requirements.h"

/* Steps in a thousand samples; at least 1 if any step needed it. */
unsigned requirement_frequency(const struct requirement *requirement);
