/* Which samples a run judges: --limit and --shard. The choice depends on nothing but the options
 * and the number of samples in each recording. */
#pragma once

#include "harness/format/recordings.h"

/* No block of samples crosses a multiple of this, so a shard has the blocks of the whole run. */
enum {
	SLICE_SAMPLES = 2048,
	THINNING = 256
};

struct selection {
	uint32_t limit; /* 0 for every sample */
	uint64_t seed;
	unsigned shard, shard_count; /* from 1; a count of 0 for the whole run */
};

/* The chosen samples among SLICE_SAMPLES neighbours. There is at least one. */
struct slice {
	const struct recording *recording;
	uint64_t first;
	unsigned count, shard;
	uint8_t chosen[SLICE_SAMPLES / 8];
};

/* An array of struct slice, in the order of the recordings and their samples. */
GArray *selection_slices(const struct selection *selection, const GPtrArray *recordings);

/* NUMBER must lie in the slice. */
bool slice_has(const struct slice *slice, uint64_t number);

/* Whether the limit leaves out any sample. */
bool selection_limits(const struct selection *selection, const GPtrArray *recordings);

/* Whether a sample is among the one in THINNING that a slow unwinder gets. */
bool selection_thins_to(const struct selection *selection, const struct recording *recording,
			uint64_t number);
