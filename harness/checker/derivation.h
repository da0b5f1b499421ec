/*
 * What one CFI rule gives when it is followed over the whole recorded state, and what it read on
 * the way. This is the checker's own evaluator: it shares no code with libframecheck's, so that a
 * bug in one shows as a disagreement with the other.
 */
#pragma once

#include "harness/format/sample.h"
#include "harness/tables/table.h"

enum derivation_status {
	DERIVED,
	DERIVATION_UNDEFINED,	/* the rule says that the value is lost */
	DERIVATION_NO_REGISTER, /* it reads a register that the frame does not have */
	DERIVATION_NO_MEMORY,	/* it reads outside the live stack and the module's constants */
	DERIVATION_MALFORMED,
};

struct stack_read {
	uint64_t address, value;
};

struct derivation {
	enum derivation_status status;
	enum rule_kind rule;
	uint64_t value;
	uint64_t operations; /* that it ran, by operation_bit() */
	struct regset regs_read;
	uint64_t lowest_read, read_end; /* of the stack; equal if it read none */
	unsigned read_count;
	struct stack_read reads[4]; /* the last ones, for reports */
};

struct rule_context {
	const struct arch *arch;
	const struct sample *sample;
	const struct mapping *mapping;
	const struct regs *regs;
};

void derive_cfa(const struct rule_context *context, const struct cfa_rule *rule,
		struct derivation *result);

/* SIZE is that of a save slot. */
void derive_rule(const struct rule_context *context, const struct cfi_rule *rule,
		 const struct derivation *cfa, size_t size, struct derivation *result);

/* RESULT cannot be had without INPUT. */
void derivation_depend(struct derivation *result, const struct derivation *input);
