/*
 * A signal trampoline without CFI. An unwinder is expected to know it by its code, and to take the
 * interrupted registers from the kernel's signal frame, as a real arm64 kernel's vDSO requires.
 */
#pragma once

#include "harness/checker/step.h"

/* The signal frame that holds the caller's true pc and sp, or NULL. It fills the step's registers.
 */
const struct signal_frame *trampoline_cross(const struct stepper *stepper, struct step *step);
