/* What changed between two runs. docs/reports.md has the rules. */
#pragma once

#include "harness/results/results.h"

enum effect {
	BROKE,
	FIXED,
	OTHER,
	EFFECT_COUNT
};

extern const char *const effect_names[EFFECT_COUNT];

/*
 * {"broke": [...], "fixed": [...], "other": [...]}, each element with "unwinder", "arch",
 * "layout", "case", "change" and "count", and "recording" and "sample" where an example is known.
 * NULL if the two cannot be compared.
 */
json_t *results_diff(const struct results *old, const struct results *new, struct fc_error *err);

/* The same for the samples that both runs have. What only one has is listed as "other". */
json_t *results_diff_in_common(const struct results *old, const struct results *new,
			       struct fc_error *err);

/*
 * {"broke": [...], "fixed": [...]}: the bugs that came and went, if both documents list theirs.
 * Each such line of DIFF gets their titles as "bugs".
 */
json_t *diff_bugs(json_t *diff, const json_t *old, const json_t *new);
