/* The pins of what a run saw. */
#pragma once

#include "harness/run/scoring.h"

void pinning_observe(struct pins *seen, const struct scoring *scoring, bool strict);

/* Replaces those of PINS that are of the recordings and settings of this run. */
void pinning_replace(struct pins *pins, const struct pins *seen, const struct results *results);
