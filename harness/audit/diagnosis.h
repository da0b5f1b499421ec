/* Puts a wrong rule into words: what it gives, what is true, and what would have been right. */
#pragma once

#include "harness/audit/audit.h"
#include "harness/checker/step.h"

/* Fills in the texts of FAULT, whose register the applied STEP gets wrong or leaves undefined. */
void diagnose(struct audit *audit, const struct stepper *stepper, const struct step *step,
	      struct code_fault *fault);

/* For a step whose CFA is wrong, although no rule uses it. */
void diagnose_idle_cfa(struct audit *audit, const struct stepper *stepper, const struct step *step,
		       struct code_fault *fault);

/* For a row that calls RETURN_ADDRESS signed when it is not. */
void diagnose_missing_signature(struct audit *audit, uint64_t return_address,
				struct code_fault *fault);

/* The return address of frame 0 as STEP's rule finds it, with its signature. */
uint64_t stored_return_address(const struct stepper *stepper, const struct step *step);
