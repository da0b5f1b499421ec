/* Charges a fault only to a requirement that its step needs, and whose probe failed alike. */
#pragma once

#include "harness/results/outcomes.h"
#include "harness/scoring/faults.h"

/* Whether the failed probes of that requirement account for FAULT. */
bool requirement_explains(const struct requirement_outcomes *outcomes, int id,
			  const struct fault *fault);

/* Fills in the `charge` of each of FAULTS. OUTCOMES is NULL if no probes were asked. */
void faults_charge(GArray *faults, const struct requirement_outcomes *outcomes);
