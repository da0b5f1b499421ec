/*
 * The state of one unwind. A step turns `frame` into its caller in place, or returns false with the
 * reason in `failure` and the frame unchanged.
 */
#pragma once

#include "harness/unwind/address_map.h"
#include "harness/unwind/frame.h"
#include "harness/unwind/plan.h"

struct walk {
	const struct arch *arch;
	const struct address_map *map; /* may be NULL */
	const uint8_t *stack;
	uint64_t stack_address, stack_size; /* their sum does not wrap */
	uint64_t signature_mask, fallbacks;
	struct fc_frame frame;
	/* The sample's registers, if FC_FALLBACK_POPPED_SLOT applies to it; else NULL. */
	const struct regset *sampled;
	/* Unknown since their slots lay below the sample's sp. `values` has what they held. */
	struct regset popped;
	enum fc_stop failure; /* FC_STOP_NONE if memory ran out */
};

static inline bool walk_fail(struct walk *walk, enum fc_stop reason)
{
	walk->failure = reason;
	return false;
}

/* rules.c */
bool walk_read_register(struct walk *walk, uint64_t column, uint64_t *value);
bool walk_read_stack(struct walk *walk, uint64_t address, size_t size, uint64_t *value);
/* The stack, or a constant of the frame's module. */
bool walk_read_memory(struct walk *walk, uint64_t address, size_t size, uint64_t *value);
bool walk_step_general(struct walk *walk, const struct plan *plan);

/* expression.c. CFA, unless NULL, is pushed first. */
bool walk_evaluate(struct walk *walk, struct cfi_expression expression, const uint64_t *cfa,
		   uint64_t *result);

/* fallback.c: what the settings allow after a step by CFI has failed. */
bool walk_step_fallback(struct walk *walk);
