/* Judges what a library says about a target: against arch/, against itself, and against a sample.
 */
#pragma once

#include "harness/reproducer/reproducer.h"
#include "harness/suites/malformed/experiment.h"

/* The first of that name, or NULL. */
const struct query *declared_query(const struct description *description, const struct arch *arch,
				   const char *name);

/* Whether its result is the one that stands for a target that is not handled. */
bool query_denies_target(const struct query *query);

/* 0 if there is none. */
uint64_t declared_perf_mask(const struct description *description, const struct arch *arch);

/* What is wrong with the first query of that name that is wrong, or NULL. The caller frees it. */
char *queries_objection(const struct experiment *experiment, const char *name);

void queries_judge(const struct experiment *experiment, const struct setting *test,
		   struct outcome *outcome);

/* The queries that are wrong, with what they should give. */
void queries_reproduce(struct reproducer *out, const struct experiment *experiment,
		       const struct setting *test);

/*
 * The bits that the preferred mask lacks, and without which the sample's CFI does not lead to a
 * frame that it leads to with them. 0 if there is no such mask.
 */
uint64_t mask_shortfall(const struct experiment *experiment);
