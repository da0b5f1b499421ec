/* The true and the reported frames of each finding's example, side by side. They are kept as JSON,
 * so that shards can carry them to a machine that has neither recordings nor unwinders. */
#pragma once

#include "harness/judge/run.h"
#include "harness/report/json.h"

/* Replays every example once more. Returns an object of comparisons, or NULL. */
json_t *comparisons_replay(const struct results *results, const struct run_options *options,
			   struct fc_error *err);

/*
 * NULL if COMPARISONS has none for it; else
 *   {"columns": ["pc", "sp", "rbx"], "stop": "...", "blame": "...",
 *    "frames": [{"number": 0, "place": "f+0x4", "true": [...], "reported": [...], "method": "cfi",
 *                "focus": false}]}
 * Frames far from the fault are left out.
 */
const json_t *comparison_of(const json_t *comparisons, const struct results *results,
			    const struct finding *finding);
