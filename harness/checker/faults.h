/* What a step shows to be wrong with the program's own table: for `audit` and `check --cfi-gaps`.
 */
#pragma once

#include "arch/machine.h"
#include "harness/checker/step.h"

/* Where the row is absent or damaged, the step's status says it all, and the sets are empty. */
struct row_faults {
	bool judged;   /* false where the code or its caller is not the program's to describe */
	bool idle_cfa; /* sp is among the wrong ones only for a CFA that no rule uses */
	/* With a wrong or borrowed CFA only sp is named, since every other rule follows from it. */
	struct regset wrong, undefined, borrowed;
};

/* Only the registers in WANTED are named, but a wrong CFA always is. */
struct row_faults row_faults_of(const struct stepper *stepper, const struct step *step,
				struct regset wanted);

/* What the recorder makes of the instruction at ADDRESS. */
struct insn image_classify(const struct image *image, uint64_t address);
