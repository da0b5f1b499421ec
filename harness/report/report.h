/* The results of a run, in each format. */
#pragma once

#include <stdio.h>

#include "harness/results/bugs.h"
#include "harness/results/groups.h"

#define THINNED_NOTE "is slow, so it got only a few samples; --unwinder gives it all of them."

struct report_options {
	const char *program; /* how to invoke framecheck, for the commands that reports print */
	bool list_gaps;
	bool verbose;	     /* text: every finding, and the evidence */
	bool by_requirement; /* TAP and JUnit: a test for each, and not for each layout or case */
};

typedef void report_writer(FILE *out, const struct results *results,
			   const struct report_options *options);

report_writer report_text, report_json, report_tap, report_junit, report_html;

/* NULL if there is no such format. */
report_writer *report_writer_named(const char *format, struct fc_error *err);

/* The text report's part on bugs. */
void report_bugs(FILE *out, const struct results *results, const struct report_options *options);

/* The first line of a finding's detail, which says how the adapter ended, and up to LAST more. */
void report_detail(FILE *out, const char *indent, const char *detail, unsigned last);

/* DIFF is from results_diff(), and BUGS from diff_bugs(). */
void report_diff(FILE *out, const json_t *diff, const json_t *bugs);

/* What the formats share. The caller frees each text. */

/* "43.1%"; only all of them is 100%, and only none is 0%. */
char *report_share(uint64_t part, uint64_t whole);

/* "not-run", or the fault that every sample has; NULL where a share says more. */
const char *tally_in_a_word(const struct tally *tally);

/* "NEW", "STALE", "known" or "noted". */
const char *finding_standing(const struct finding *finding);

/* "96% of samples", on the target where it is most frequent; or "3 samples in no-sp". */
char *bug_extent_text(const struct bug *bug);

/* The unwinders that have it, unless all of its subject do; then an empty text. */
char *bug_unwinders_text(const struct bug *bug, const struct results *results);

/* The share with complete evidence, for the unwinder that has least; NULL if there is no sample. */
char *fully_judged_text(const struct results *results, const struct arch *arch, bool with_cases);

/* What an unwinder leaves undeclared, of what could be judged in this run; empty if nothing. */
char *undeclared_text(const struct results *results, guint unwinder);

/* "lost-register r12-r15", and "up to 12 samples (full, perf)". */
char *group_fault_text(const struct finding_group *group);
char *group_extent_text(const struct finding_group *group);
