/* A cell of the results as one test: what TAP, JUnit and the HTML page have in common. */
#pragma once

#include "harness/report/report.h"

/* In the order in which one outweighs another when cells are summed. */
enum case_status {
	CASE_SKIPPED, /* nothing was judged */
	CASE_PASSED,
	CASE_KNOWN, /* it has findings, but none that fails the run */
	CASE_FAILED,
};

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

/* "NEW", "STALE", "known" or "noted". */
const char *finding_standing(const struct finding *finding);

/* TEXT for XML or HTML, in an element or a quoted attribute. Lines stay lines. NULL is empty. */
void markup_print(FILE *out, const char *text);
