/*
 * Finds the function to blame for a preserved register that was not restored. The recorder knows
 * only which call returned with it changed: not which of a chain of tail calls changed it, nor
 * whether the callee was a function at all.
 */
#pragma once

#include "harness/audit/inspection.h"

struct blame *blame_create(void);
void blame_destroy(struct blame *blame);

/* STEP is that of frame 0, which is at PLACE and has a caller. HALVES have changed unseen. */
void blame_observe(struct inspection *in, struct instruction *place, const struct sample *sample,
		   const struct step *step, struct regset halves);

/* Notes the fault, if there is one. Violations and samples must come in the recording's order. */
void blame_violation(struct inspection *in, const struct placed_violation *placed);
