/* Brings expectation files up to date with a run. Reasons and comments stay as they were typed. */
#pragma once

#include "harness/judge/run.h"

/* Gathers the samples of each fault: its observe function and itself go into run_options. */
struct rewrite *rewrite_create(const struct run_options *options);
void rewrite_destroy(struct rewrite *rewrite);
DEFINE_AUTO(rewrite, rewrite_destroy)

void rewrite_observe(struct rewrite *rewrite, const struct block_outcome *outcome);

struct rewrite_counts {
	unsigned added, removed, drafts; /* entries; drafts are those that still lack a reason */
};

/* Writes the files of the unwinder with this index. What the run did not cover is kept. */
bool rewrite_save(struct rewrite *rewrite, guint unwinder, const struct results *results,
		  struct rewrite_counts *counts, struct fc_error *err);
