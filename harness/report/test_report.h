/* Tests as CI services read them: TAP and JUnit. Neither has times, so that the same results give
 * the same bytes. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* In the order in which one outweighs another when cells are summed. */
enum case_status {
	CASE_SKIPPED, /* nothing was judged */
	CASE_PASSED,
	CASE_KNOWN, /* it has findings, but none that fails the run */
	CASE_FAILED,
};

/* It owns its strings, but for the two constants. */
struct test_record {
	const char *suite;
	char *name;
	enum case_status status;
	char *summary; /* one line; of a skipped test, why */
	char *text;    /* printable lines */
	/* Of a failed test's worst finding. */
	const char *failure_type;
	char *headline;
};

/* An empty array of struct test_record. The records of one suite must be added together. */
GArray *test_records_create(void);

/* Findings that fail nothing make a test a TODO. */
void test_records_print_tap(FILE *out, const GArray *records);
void test_records_print_junit(FILE *out, const GArray *records);

/* TEXT for XML or HTML, in an element or a quoted attribute. Lines stay lines. NULL is empty. */
void markup_print(FILE *out, const char *text);
