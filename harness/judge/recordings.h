/* The recordings that a command line names. */
#pragma once

#include <glib.h>

#include "arch/arch.h"
#include "harness/base/error.h"

struct recording {
	const char *path; /* interned */
	const struct arch *arch;
	uint64_t signature_mask, sample_count;
	char *label;	/* given by `record --label`, or NULL */
	bool loose;	/* its samples are never pinned */
	char *mutation; /* the damage that `fuzz` saved it with, or NULL */
};

GPtrArray *recordings_create(void);

/*
 * Adds the recording at PATH, or all below the folder PATH in the order of
 * their names; each once.
 */
bool recordings_add(GPtrArray *recordings, const char *path, bool loose, struct fc_error *err);

/* What pins know it by: its label, or else a digest of its bytes. The caller frees it. */
char *recording_key(const struct recording *recording, struct fc_error *err);
