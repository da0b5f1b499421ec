/* The options of `check`, which `gate` takes too. */
#pragma once

#include "harness/cli/check_session.h"
#include "harness/cli/report_options.h"

struct check {
	struct check_session session;
	struct report_arguments report;
	struct shard_place shard;
};

/* Its input is a struct check. */
extern const struct argp check_argp;

/* Adds to RESULTS what `merge` needs, but for the examples' comparisons. */
bool check_mark_as_shard(struct check *check, struct results *results, struct fc_error *err);
