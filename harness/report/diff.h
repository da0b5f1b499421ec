/* What changed between two JSON reports. docs/reports.md has the rules. */
#pragma once

#include "harness/base/error.h"
#include "harness/report/json.h"

/*
 * {"broke": [...], "fixed": [...], "other": [...]}, each element with "unwinder", "arch",
 * "layout", "case", "change" and "count", and "recording" and "sample" where an example is known.
 * NULL if the two cannot be compared.
 */
json_t *diff_reports(const json_t *old, const json_t *new, struct fc_error *err);

void diff_print_text(FILE *out, const json_t *diff);
