/* The exact samples in which an unwinder's expected findings occur. `framecheck expect` writes
 * them. */
#pragma once

#include "harness/judge/contract.h"
#include "harness/judge/ranges.h"

struct pin {
	enum verdict verdict;
	struct regset regs;
	uint64_t settings;
	GArray *samples; /* ranges */
};

struct pinned_recording {
	const struct arch *arch;
	GArray *pins; /* struct pin */
};

/* A map from a recording's key to its struct pinned_recording, in the order of the keys. */
GTree *pins_create(void);

/* A file that does not exist holds no pins. NULL on an error. */
GTree *pins_read(const char *path, struct fc_error *err);
bool pins_write(GTree *pins, const char *path, struct fc_error *err);

/* Finds the recording, or adds it with no pins. */
struct pinned_recording *pins_recording(GTree *pins, const char *key, const struct arch *arch);

/* What is pinned for one sample, by kind of fault. */
void pins_for_sample(const struct pinned_recording *recording, uint64_t setting, uint64_t sample,
		     struct regset pinned[FAULT_KINDS]);
