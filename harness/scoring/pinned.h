/* The pins of one block: where exactly a fault is expected, and which pins no longer hold. */
#pragma once

#include "harness/scoring/faults.h"
#include "harness/scoring/ledger.h"

struct pinned {
	const struct scoring *scoring;
	const struct expectations *expectations; /* NULL if there are none, or they are rewritten */
	GPtrArray *pins;			 /* of this recording and setting */
	uint64_t exact_below;			 /* the first sample that they say nothing of */
	/* Of the trial at hand. */
	const struct trial *trial;
	GPtrArray *own_pins;
	const struct extras *extras; /* that are pinned; or NULL */
	bool exact;		     /* a fault is expected only where it is pinned */
};

void pinned_init(struct pinned *pinned, const struct run_options *options,
		 const struct scoring *scoring);
void pinned_deinit(struct pinned *pinned);

/* The rest is about this trial. */
void pinned_begin(struct pinned *pinned, const struct trial *trial, const GArray *faults);

/* Those of the fault's registers in which the pins allow it. */
struct regset pinned_allows(const struct pinned *pinned, const struct fault *fault);

/* Adds to STALE, by verdict, the registers whose pins FAULTS do not meet. */
void pinned_find_stale(const struct pinned *pinned, const GArray *faults, struct regset *stale);

/* The pinned extras, if the answer falls short of them; else NULL. */
const struct extras *pinned_missed_extras(const struct pinned *pinned);
