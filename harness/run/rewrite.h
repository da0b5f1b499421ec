/* Brings expectation files up to date with a run. Reasons and comments stay as they were typed. */
#pragma once

#include "harness/run/scoring.h"

struct rewrite_counts {
	unsigned added, removed, drafts; /* entries; drafts are those that still lack a reason */
};

/* Writes the files of the unwinder with this index. What the run did not cover is kept. */
bool rewrite_save(const struct run_options *options, guint unwinder, const struct results *results,
		  struct rewrite_counts *counts, struct fc_error *err);
