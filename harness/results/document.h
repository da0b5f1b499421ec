/* Results as a JSON document, and back. Fields may be added; none may change or go. */
#pragma once

#include "harness/results/results.h"

/* PROGRAM is how the commands in it invoke framecheck. */
json_t *results_to_json(const struct results *results, const char *program);

/* A JSON report of `check` or `merge`; or NULL. Errors name PATH. */
json_t *document_load(const char *path, struct fc_error *err);

/* Adds DOCUMENT to RESULTS. Unless it must be WHOLE, a field that it lacks counts as empty. */
bool results_add_json(struct results *results, const json_t *document, bool whole,
		      struct fc_error *err);

/* Reads the output of any release into RESULTS, and returns the document; or NULL. */
json_t *results_load(struct results *results, const char *path, struct fc_error *err);
