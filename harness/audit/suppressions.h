/* Findings that the user accepts, each with a reason. docs/audit.md gives the file's form. */
#pragma once

#include "harness/audit/audit.h"

enum suppression_key {
	SUPPRESS_EVIDENCE,
	SUPPRESS_ARCH,
	SUPPRESS_MODULE,
	SUPPRESS_FUNCTION,
	SUPPRESS_REGISTER,
	SUPPRESS_OFFSETS,
	SUPPRESS_REASON,
	SUPPRESS_KEY_COUNT,
};

struct suppression {
	char *title, *reason;
	char *place;			   /* "file:line" */
	GPtrArray *words[SUPPRESS_REASON]; /* one of each list must match, unless it is empty */
	bool used;
};

GPtrArray *suppressions_create(void);
bool suppressions_read(GPtrArray *suppressions, const char *path, struct fc_error *err);

/* The first that covers FINDING, or NULL. All that do are marked as used. */
const struct suppression *suppressions_match(GPtrArray *suppressions,
					     const struct audit_finding *finding);

/* It matched nothing, although it is for a target that was audited. */
bool suppression_is_unused(const struct suppression *suppression, const struct audit *audit);
