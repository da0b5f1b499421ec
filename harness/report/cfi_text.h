/* CFI rules in words. The caller frees each result. */
#pragma once

#include "harness/checker/step.h"

/* The register's name, or "r123" for a column that names none. */
char *column_text(const struct arch *arch, uint64_t column);

char *cfa_rule_text(const struct arch *arch, const struct cfa_rule *rule); /* "rsp+16" */
char *rule_text(const struct arch *arch, const struct cfi_rule *rule);	   /* "[CFA-8]" */

/* The rule that an applied step uses for a register of the caller, the ABI's defaults included. */
char *step_rule_text(const struct arch *arch, const struct step *step, int reg);

/* "0x10", or why the rule gives nothing. */
char *derivation_text(const struct derivation *derivation);
