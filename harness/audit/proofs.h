/*
 * Samples show values, not stores. A rule that finds a zero, or a value that another saved register
 * has too, may name the wrong slot and still look right. It is unproven until a sample tells.
 */
#pragma once

#include "harness/audit/audit.h"
#include "harness/checker/step.h"

/* One rule of one register, throughout a function. */
struct proof {
	struct cfi_rule rule;	 /* an expression is known by its size alone */
	bool settled;		 /* seen to be right by more than chance, or wrong */
	struct code_fault fault; /* while it is not */
	struct address_range range;
};

/* Adds what STEP, which has a caller and the right CFA, shows of the rules for REGS. */
void proofs_observe(struct audit *audit, const struct instruction *instruction,
		    const struct sample *sample, const struct step *step, struct regset regs,
		    const char *recording);
