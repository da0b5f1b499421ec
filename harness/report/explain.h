/* One sample, one unwinder: what it was given, what it said, and whose fault the difference is. */
#pragma once

#include <stdio.h>

#include "harness/base/json.h"
#include "harness/subject/trial.h"

/* Both take a trial that has kept its answer. WANTED is a register to follow, or -1. */
void explain(FILE *out, const struct trial *judged, int wanted, const struct unwinder *unwinder,
	     const char *path);

/* Quotes what an adapter said, or how it failed. DETAIL may be NULL. */
void explain_detail(FILE *out, const char *detail);

/*
 *   {"columns": ["pc", "sp", "rbx"], "stop": "...", "blame": "...",
 *    "frames": [{"number": 0, "place": "f+0x4", "true": [...], "reported": [...], "method": "cfi",
 *                "focus": false}]}
 * Frames far from the fault are left out.
 */
json_t *comparison_json(const struct trial *trial, int wanted);
