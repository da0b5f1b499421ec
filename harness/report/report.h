/* The results of a run, in each format. */
#pragma once

#include <stdio.h>

#include "harness/judge/results.h"
#include "harness/report/json.h"

#define THINNED_NOTE "is slow, so it got only a few samples; --unwinder gives it all of them."

struct report_options {
	const char *program; /* how to invoke framecheck, for the commands that reports print */
	bool list_gaps;
	/* Each may be NULL. */
	json_t *comparisons;	 /* for HTML; see comparison.h */
	json_t *sample_verdicts; /* for JSON; see verdict_map.h */
	json_t *shard;		 /* for JSON; see shard.h */
};

typedef void report_writer(FILE *out, const struct results *results,
			   const struct report_options *options);

report_writer report_text, report_json, report_tap, report_junit, report_html;

/* report_json() with those parts of the options that are for JSON. */
report_writer report_full_json;

#define REPORT_FORMATS_HELP "text (default), json, tap, junit or html"

/* NULL if there is no such format. */
report_writer *report_writer_named(const char *format, struct fc_error *err);

/* The command that shows a finding's example, or NULL if it has none. The caller frees it. */
char *report_example_command(const struct results *results, const struct finding *finding,
			     const struct report_options *options);

/* "43.1%"; only all of them is 100%, and only none is 0%. The caller frees it. */
char *report_share(uint64_t part, uint64_t whole);

/* NULL where the verdict names none. */
const char *finding_register_name(const struct finding *finding);
