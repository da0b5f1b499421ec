/* The "shard" object of a JSON report: what `merge` needs beyond the results. */
#pragma once

#include "harness/judge/run.h"
#include "harness/report/json.h"
#include "harness/report/report.h"

struct shard_place {
	unsigned index, count; /* from 1 */
	bool own_recordings;   /* --as-shard: every shard was given different ones */
	bool named_unwinders;  /* they were asked for, so each must judge something */
};

/* NULL on an error. */
json_t *shard_json(const struct shard_place *place, const struct results *results,
		   const struct run_options *options, const struct report_options *report,
		   struct fc_error *err);

struct merged {
	struct results *results;
	json_t *comparisons, *sample_verdicts;
	bool named_unwinders;
};

/* PATHS must be the JSON reports of all shards of one run, each once, in any order. */
bool merged_init(struct merged *merged, char *const *paths, size_t count, struct fc_error *err);
void merged_deinit(struct merged *merged);
