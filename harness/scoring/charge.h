/* Charges a fault only to a requirement that its step needs, and whose probe failed alike. */
#pragma once

#include "harness/results/outcomes.h"
#include "harness/scoring/faults.h"

/* Whether the failed probes of that requirement account for FAULT. */
bool requirement_explains(const struct requirement_outcomes *outcomes, int id,
			  const struct fault *fault);

/* Fills in the `charge` of each of FAULTS. OUTCOMES is NULL if no probes were asked. */
void faults_charge(GArray *faults, const struct trial *trial,
		   const struct requirement_outcomes *outcomes);

/* A copy in which only the new failures count, or NULL if there is none. The caller frees it. */
struct requirement_outcomes *outcomes_without_known(const struct requirement_outcomes *outcomes);

/* For a fault that is not excused, a new failure among NEWS comes before a known one. */
const struct requirement *charge_anew(struct fault fault, const struct trial *trial,
				      const struct requirement_outcomes *news);
