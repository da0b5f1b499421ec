/* Joins the reports of shards. */
#pragma once

#include "harness/results/results.h"

/*
 * PATHS must be the JSON reports of all shards of one run, each once, in any order. *NAMED is set
 * if the unwinders were asked for by name.
 */
bool results_merge(struct results *results, char *const *paths, size_t count, bool *named,
		   struct fc_error *err);
