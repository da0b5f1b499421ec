/* Writes bugs and requirements as tests for another project's `make check`. docs/porting.md. */
#pragma once

#include "harness/run/run.h"

struct keep_order {
	const char *folder;
	GPtrArray *bugs; /* words that choose them */
	struct features requirements;
	unsigned each; /* samples for one of them on one target */
};

/* RUN has one unwinder. */
bool keep_tests(const struct run_options *run, const struct keep_order *order,
		struct fc_error *err);
