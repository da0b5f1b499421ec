/* A cell of the results as one test: what TAP, JUnit and the HTML page have in common. */
#pragma once

#include "harness/report/report.h"
#include "harness/report/test_report.h"

struct test_case {
	const struct tally *tally;
	GPtrArray *findings; /* worst first */
	enum case_status status;
};

/* One for each tally, whatever was found, so that the names do not change from run to run. */
GPtrArray *test_cases_of(const struct results *results);

#define CASE_SKIP_REASON "no sample has a truth, or the unwinder does not declare this"

/* The caller frees each of these. "s390x/perf", or "s390x/malformed/no-sp" */
char *test_case_name(const struct test_case *test);
/* "412 of 500 samples pass" */
char *test_case_score(const struct test_case *test);
/* "NEW lost-register rbx: 12 samples" */
char *finding_headline(const struct finding *finding);
/* Lines on the rule that it breaks and whose rule that is, and on what else to know; or NULL. */
char *finding_remarks(const struct finding *finding);
/* Every finding with its reason and command, as printable lines. */
char *test_case_text(const struct test_case *test, const struct results *results,
		     const struct report_options *options);
