/* The true and the reported frames of each finding's example, side by side. They are kept as JSON,
 * so that shards can carry them to a machine that has neither recordings nor unwinders. */
#pragma once

#include "harness/judge/run.h"
#include "harness/report/json.h"

/* What `explain` prints for a finding of the malformed suite. The caller frees it. */
typedef char *case_explainer(const struct unwinder *unwinder, const struct replay_options *options,
			     const struct recording *recording, const struct sample *sample,
			     const struct finding *finding);

/* Replays every example once more. Returns an object of comparisons, or NULL. */
json_t *comparisons_replay(const struct results *results, const struct run_options *options,
			   case_explainer *explain_case, struct fc_error *err);

/*
 * NULL if COMPARISONS has none for it; else
 *   {"columns": ["pc", "sp", "rbx"], "stop": "...", "blame": "...",
 *    "frames": [{"number": 0, "place": "f+0x4", "true": [...], "reported": [...], "method": "cfi",
 *                "focus": false}]}
 * Frames far from the fault are left out. For a case of the malformed suite it is {"text": "..."}.
 */
const json_t *comparison_of(const json_t *comparisons, const struct results *results,
			    const struct finding *finding);
