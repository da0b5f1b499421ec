/* From judgements and expectations to tallies and findings. */
#pragma once

#include "harness/judge/run.h"

/* Whether a finding of this kind fails the run when nothing expects it. */
static inline bool verdict_fails(enum verdict verdict, bool strict)
{
	return verdict != VERDICT_BAD_GUESS || strict;
}

void account_unwinders(struct results *results, const struct run_options *options);

/* Takes LOCK only to add the sums. */
void account_block(struct results *results, GMutex *lock, const struct run_options *options,
		   const struct block_outcome *outcome);

/*
 * Once all blocks are in: gives findings their reasons, and adds the
 * entries that matched nothing.
 */
void account_expectations(struct results *results, const struct run_options *options);
