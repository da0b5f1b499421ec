/* The pins of what a run saw. */
#pragma once

#include "harness/scoring/ledger.h"

void pinning_observe(struct pins *seen, const struct scoring *scoring, bool strict);
