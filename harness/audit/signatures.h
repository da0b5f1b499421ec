/*
 * Finds rows that call a return address signed when it is not. Stripping a signature that is not
 * there does no harm, but authenticating it does. As a true signature can be zero, and a CPU may
 * sign nothing, it is a fault only if the same activation shows a signature at another time.
 */
#pragma once

#include "harness/audit/audit.h"
#include "harness/checker/step.h"

/* For one recording. */
struct signatures *signatures_create(void);
void signatures_destroy(struct signatures *signatures);

/* STEP is frame 0's. Its row says signed, and finds the right address once that is stripped. */
void signatures_observe(struct signatures *signatures, struct instruction *instruction,
			const struct stepper *stepper, const struct step *step);

/* Notes the faults at their instructions. */
void signatures_conclude(struct signatures *signatures, struct audit *audit, const char *recording);
