/* A folder of test vectors, which docs/vectors.md specifies. The same input gives the same bytes.
 */
#pragma once

#include "harness/subject/layout.h"

struct vector_options {
	enum layout layout;
	/* A probe has its own of these. */
	table_order tables; /* 0 for the usual ones */
	size_t stack_bytes;
	const uint64_t *sample; /* the only one to write, or NULL */
};

/* FOLDER must exist. Its index comes last, so that a folder without one is known to be broken. */
bool vectors_export(const char *folder, const GPtrArray *recordings,
		    const struct vector_options *options, struct fc_error *err);
