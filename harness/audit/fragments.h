/* Finds the parts of a selected function that a tool has split off without giving them its name. */
#pragma once

#include "harness/audit/inspection.h"

/* Selects PLACE's function if it is such a part. If it only may be, sets its `reached_from`. */
void fragments_observe(struct inspection *in, const struct trail *trail, struct instruction *place,
		       const struct sample *sample);
