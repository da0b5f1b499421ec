/* The gate for a build of libdw: what it asks, and how it sums up. docs/porting.md describes it. */
#pragma once

#include "harness/report/report.h"
#include "harness/run/run.h"

enum libdw_entry {
	LIBDW_SAMPLE,
	LIBDW_PERF,
	LIBDW_CALLBACKS,
	LIBDW_ENTRIES
};

/* What --unwinder takes for one entry point of BUILD, which is a label or a prefix. Interned. */
const char *libdw_unwinder(enum libdw_entry entry, const char *build);

/* Makes RUN ask the cases of a few recordings only, since each makes thousands of inputs. */
void gate_plan(struct run_options *run, bool quick);

/* Once RUN is open: a build without zstd is excused for that, and one that has it is not. */
void gate_heed_build_options(const struct run_options *run);

/* The layouts that it asks for. */
unsigned gate_layouts(bool quick);

struct gate_summary {
	const struct run_options *run;
	const struct results *results; /* charged */
	const char *program;	       /* how to invoke framecheck */
	const char *html;	       /* where that report is, or NULL */
	bool quick;
};

/* One screen: the scores, the worst bugs, the builds that were tested and what was left out. */
void gate_summarise(FILE *out, const struct gate_summary *summary);

/* Prints what changed since the report at PATH, if there is one, in what both runs asked. */
void gate_compare(FILE *out, const char *path, const struct results *results, const json_t *now);
