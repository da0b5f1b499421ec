/* A finished audit, for people and for programs. */
#pragma once

#include <stdio.h>

#include "harness/audit/audit.h"

/* Unless VERBOSE, long lists of what does not fail the audit are cut short. */
void audit_print_text(FILE *out, const struct audit *audit, bool verbose);
void audit_print_json(FILE *out, const struct audit *audit);

/* An array of struct test_record: for each selected module, required pattern and caveat. */
GArray *audit_test_records(const struct audit *audit);

/* What they share. */

void audit_print_finding(FILE *out, const struct audit *audit, const struct audit_finding *finding);

/* "f.c:9", relative to this folder if the file is below it; or NULL. The caller frees it. */
char *audit_source_line(const struct function *function, uint64_t address);

/* It is selected, and the report must say that not all of it was checked. */
bool audit_lists_as_unseen(const struct audit *audit, const struct function *function);

/* The runtime that preserves no registers, if some of the module's code is its; or NULL. */
const char *audit_runtime_of(const struct code *code);

/* The name of the table that FINDING is about, or NULL. */
const char *audit_table_of(const struct audit_finding *finding);
