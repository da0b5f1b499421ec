/* What a step asks of an unwinder. Features never bear on a verdict, only on what it is charged to.
 */
#pragma once

#include "harness/checker/requirements.h"
#include "harness/checker/step.h"

struct unusual_rule {
	int reg;
	struct features features;
	struct regset reads;
};

/* The way to one frame: from the sample for frame 0, and else from its callee. */
struct step_facts {
	struct features common;	      /* of the entry, the CFA and the return address */
	struct regset frame_reads;    /* the callee's registers that the pc and sp come from */
	struct regset derived, saved; /* preserved registers with a rule; those with a plain slot */
	struct regset
		beyond; /* those, with pc and sp, whose rule reads outside the input's stack */
	struct unusual_rule *unusual; /* the derived that are not saved; the caller frees it */
	unsigned unusual_count;
	bool initial;
	bool needs_absent_register; /* some rule reads one that the input lacks */
};

struct step_facts facts_of_sample(const struct checker *checker, const struct sample *sample);
struct step_facts facts_of_step(const struct stepper *stepper, const struct step *step);

/* Registers that a step finds in the same way. */
struct rule_group {
	struct regset regs;
	struct features features;
	bool keeps_value; /* each comes from itself, and not from `reads` */
	struct regset reads;
};

/* Takes one group out of *REGS, which holds some of pc, sp and the preserved registers. */
struct rule_group facts_take(const struct step_facts *facts, const struct checker *checker,
			     struct regset *regs);

/* The requirements that only a step by that kind of table has. */
struct features table_features(enum table_kind kind);

/* The bit of a derivation's `operations` for a DW_OP, or 0. */
uint64_t operation_bit(uint8_t opcode);
