/* Which bug a fault belongs to, where that takes the rest of the run to tell. */
#pragma once

#include "harness/results/bugs.h"

/* The id of the bug whose faults depend on earlier samples, or do not repeat. */
#define IRREGULAR_BUG "irregular"

/* RESULTS must outlive it. */
struct grouping *grouping_create(const struct results *results);
void grouping_destroy(struct grouping *g);
DEFINE_AUTO(grouping, grouping_destroy)

/* fault_bug_id() of these faults, or of those that they follow from. The caller frees it. */
char *grouping_bug_id(const struct grouping *g, const struct fault_count *faults);
