/* Where unexplained faults gather. That is a place to start looking, and no cause. */
#pragma once

#include "harness/results/results.h"

/* "most in f, g; most with op-and" for RECORDS, of struct fault_count. The caller frees it. */
char *hints_text(const GPtrArray *records, const struct results *results);
