/* From the JSON report back to results. */
#pragma once

#include "harness/judge/results.h"
#include "harness/report/json.h"

/* A JSON report of `check` or `merge`, with its lists in place; or NULL. Errors name PATH. */
json_t *report_load(const char *path, struct fc_error *err);

/* JSON holds only UTF-8. This object maps each text that lost bytes to it to the original. */
json_t *results_originals(const struct results *results);

/* Adds DOCUMENT to RESULTS. Only the first one names the unwinders. ORIGINALS may be NULL. */
bool results_read(struct results *results, const json_t *document, const json_t *originals,
		  struct fc_error *err);

/* One element of "findings" or "stale", whose unwinder RESULTS must have. */
bool finding_read(struct finding *finding, const struct results *results, const json_t *object,
		  const json_t *originals, struct fc_error *err);
