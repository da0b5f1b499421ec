/* Findings that the user accepts, each with a reason. docs/audit-reference.md gives the file's
 * form. */
#pragma once

#include "harness/audit/audit.h"

bool suppressions_read(GPtrArray *suppressions, const char *path, struct fc_error *err);

/* The first that covers FINDING, or NULL. All that do are marked as used. */
const struct known_entry *suppressions_match(GPtrArray *suppressions,
					     const struct audit_finding *finding);

/* It matched nothing, although it is for a target that was audited. */
bool suppression_is_unused(const struct known_entry *suppression, const struct audit *audit);
