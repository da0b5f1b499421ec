/*
 * A signal trampoline without CFI. An unwinder is expected to know it by its code, and to take the
 * interrupted registers from the kernel's signal frame, as a real arm64 kernel's vDSO requires.
 */
#pragma once

#include "harness/checker/step.h"

/* Fills in the step's registers, if a signal frame of the target holds the caller's true pc and sp.
 */
bool trampoline_cross(const struct stepper *stepper, struct step *step);
