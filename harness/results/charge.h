/*
 * Charges each fault to the features that separate failing steps from passing ones. It sees only
 * sums, which are the same for any number of jobs or shards.
 */
#pragma once

#include "harness/results/results.h"

/* Faults of different classes are never one bug. */
enum fault_class {
	CLASS_FATAL,
	CLASS_REFUSAL,
	CLASS_ANSWER,
	CLASS_DOUBT,
	FAULT_CLASSES,
};

enum fault_class fault_class_of(enum verdict verdict);

/* The faults of one record in one register. */
struct charge {
	const struct fault_count *faults;
	int reg;
	struct features to; /* empty if the cause is not isolated */
};

/* An array of struct charge, for every fault of RESULTS. */
GArray *charges_of(const struct results *results);
