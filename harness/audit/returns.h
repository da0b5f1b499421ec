/*
 * A function that returns with another sp than it was called with. If its caller expects that, it
 * is their convention, and the caller's rows must allow for it. If not, the function violates the
 * ABI, and the rows that it has thrown off are not at fault.
 */
#pragma once

#include "harness/audit/inspection.h"

struct returns *returns_create(void);
void returns_destroy(struct returns *returns);

/* STEP is that of frame 0, which is at PLACE. */
void returns_observe(struct inspection *in, const struct trail *trail, struct instruction *place,
		     const struct sample *sample, const struct step *step);

/* INSTRUCTION, which may be NULL; or, if such a return explains STEP, one to hold its faults. */
struct instruction *returns_stand_in(struct inspection *in, struct instruction *instruction,
				     const struct stepper *stepper, const struct step *step);

/* After the last sample: notes the violations, and the faults that were held for the others. */
void returns_conclude(struct inspection *in);
