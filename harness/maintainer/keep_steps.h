/* For `keep`: finds steps of whole samples that have some requirements, and writes their truth. */
#pragma once

#include "harness/reproducer/reproducer.h"

enum kept_step {
	STEP_NOT_FOUND,
	STEP_PASSES,
	STEP_FAILS, /* with the libdw at hand */
};

struct step_wish {
	struct features requirements;
	unsigned verdicts; /* a bit for each: the unwinder must have one of them there. 0: it need
			      not */
	enum layout layout;
};

/* Writes the first such step of RECORDING to OUT. *KEPT says what became of it. */
bool keep_step(struct reproducer *out, struct subject *subject, const struct recording *recording,
	       const struct step_wish *wish, enum kept_step *kept, struct fc_error *err);
