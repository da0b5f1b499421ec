/* The recordings that a command line names. */
#pragma once

#include "harness/format/summary.h"

/* Its strings are interned. */
struct recording {
	const char *path;
	const struct arch *arch;
	uint64_t signature_mask, sample_count;
	const char *label;    /* given by `record --label`, or NULL */
	bool loose;	      /* its samples are never pinned */
	const char *probes;   /* what it asks of an unwinder, if it was made for that; or NULL */
	const char *mutation; /* the damage that `fuzz` saved it with, or NULL */
};

struct recording recording_of(const char *path, const struct summary *summary);

GPtrArray *recordings_create(void);

/* Adds each of PATHS: a recording, or all below a folder in the order of their names. Each once. */
bool recordings_add(GPtrArray *recordings, const GPtrArray *paths, bool loose,
		    struct fc_error *err);

/* What pins know it by: its label, or else a digest of its bytes. The caller frees it. */
char *recording_key(const struct recording *recording, struct fc_error *err);
