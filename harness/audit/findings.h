/* Joins the faults of neighbouring instructions, and decides which findings fail the audit. */
#pragma once

#include "harness/audit/audit.h"

/* Fills audit->findings. The codes must be sorted and measured. */
void findings_collect(struct audit *audit);
