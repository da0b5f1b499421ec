/* Lists of the places where programs' own CFI is known to be wrong or missing. */
#pragma once

#include "harness/known/entries.h"
#include "harness/results/results.h"

bool known_gaps_read(GPtrArray *entries, const char *path, struct fc_error *err);

/* Gives each gap its entry, and lists the entries that match none on a target that ran. */
void known_gaps_apply(const GPtrArray *entries, struct results *results);
