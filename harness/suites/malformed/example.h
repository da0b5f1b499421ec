/* The one input that shows a finding best, for `explain` and `repro`. */
#pragma once

#include "harness/suites/malformed/cases.h"
#include "harness/suites/suite.h"

struct case_example {
	const struct setting *test;
	struct experiment *experiment;
	GArray *script;
	struct outcome outcome;
};

/* A saved recording's mutation wins over the case. NULL on an error, or if the case does not apply.
 */
struct case_example *case_example_find(const struct question *question, struct fc_error *err);
void case_example_destroy(struct case_example *example);
DEFINE_AUTO(case_example, case_example_destroy)

bool case_explain(FILE *out, const struct question *question, struct fc_error *err);
