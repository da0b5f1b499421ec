/* A suite is a folder here and a line in suites.c. It owns its settings, and how each is judged. */
#pragma once

#include <stdio.h>

#include "harness/run/run.h"

/* One sample as one unwinder saw it: what `explain`, `repro` and the HTML page ask about. */
struct question {
	struct subject *subject;
	const struct recording *recording;
	const struct sample *sample;
	enum layout layout;
	const struct setting *test; /* a case, or NULL for the whole sample */
	int reg;		    /* to follow in place of the worst fault, or -1 */
	const char *after;	    /* the samples that go first, as in "3,7-9"; or NULL */
};

struct reproducer;

struct suite {
	const struct suite_traits *traits;
	const struct setting *settings;
	size_t setting_count;
	/* For those of its settings that the run covers. False only if the run cannot go on. NULL
	 * for the probes. */
	bool (*judge_block)(const struct job *job, const struct sample_block *block,
			    struct fc_error *err);
	bool (*explain)(FILE *out, const struct question *question, struct fc_error *err);
	/* The frames of FINDING's example, or NULL. Without it, the HTML page shows `explain`. */
	json_t *(*compare)(const struct question *question, const struct finding *finding,
			   struct fc_error *err);
	/* Writes the calls behind a finding, and what they should give. NULL for whole samples. */
	bool (*reproduce)(struct reproducer *out, const struct question *question,
			  struct fc_error *err);
};

extern const struct suite replay_suite, probes_suite, malformed_suite, tracker_suite;

/* Those of every suite, in the order of reports. */
const GPtrArray *suites_settings(void);

/* Adds the settings of the suite with that name to CHOSEN. */
bool suites_choose(GPtrArray *chosen, const char *name, struct fc_error *err);

/* For run_options.judge_block: gives the block to each suite that the run covers. */
bool suites_judge_block(const struct job *job, const struct sample_block *block,
			struct fc_error *err);

/* For run_options.probe: decides each requirement's outcome, on each target of the run. */
bool probes_run(struct results *results, const struct run_options *options, struct fc_error *err);

/* For run_options.review: asks the examples of bugs again, and finds what each needs to show. */
bool examples_review(struct results *results, const struct run_options *options,
		     struct fc_error *err);

const struct suite *suite_asked(const struct question *question);

/* Asks about every finding's example once more, and fills results->comparisons. */
bool suites_compare_examples(struct results *results, const struct run_options *options,
			     struct fc_error *err);
