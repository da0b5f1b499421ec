/* For `keep`: finds steps of whole samples that have some requirements, and writes their truth. */
#pragma once

#include "harness/reproducer/reproducer.h"

struct step_wish {
	struct features requirements;
	unsigned verdicts; /* a bit for each: the unwinder must have one of them there. 0: it need
			      not */
	enum layout layout;
};

/* Writes the first such step of RECORDING to OUT. *FOUND says whether there is one. */
bool keep_step(struct reproducer *out, struct subject *subject, const struct recording *recording,
	       const struct step_wish *wish, bool *found, struct fc_error *err);
