/* A JSON report indexed by cell, for `diff`. It points into the report. */
#pragma once

#include "harness/judge/verdict.h"
#include "harness/report/json.h"

struct diff_cell {
	const json_t *row; /* of "results" */
	uint64_t samples, verdicts[VERDICT_COUNT];
	GPtrArray *findings, *recordings; /* elements of "findings" and of "sample_verdicts" */
};

struct diff_side {
	GPtrArray *cells, *unwinders; /* in the report's order */
	GHashTable *by_name;
};

/* NULL if REPORT is damaged. */
struct diff_side *diff_side_create(const json_t *report);
void diff_side_destroy(struct diff_side *side);
DEFINE_AUTO(diff_side, diff_side_destroy)

/* UNWINDER's cell with the architecture, layout and case of ROW, or NULL. UNWINDER may be NULL. */
struct diff_cell *diff_side_cell(const struct diff_side *side, const char *unwinder,
				 const json_t *row);

/* What UNWINDER of SIDE is called in OTHER: the same, or its only other version; or NULL. */
const char *diff_side_counterpart(const struct diff_side *side, const char *unwinder,
				  const struct diff_side *other);

/* "" if there is no such string. */
const char *member_text(const json_t *object, const char *name);
