/* A sample with a mutation applied, ready to be sent. */
#pragma once

#include "harness/subject/layout.h"
#include "harness/suites/malformed/mutation.h"

/* It points into itself and into its sample. */
struct mutated {
	const struct arch *arch; /* that the message names */
	struct input input;	 /* its view holds unless the mutation corrupts */
	struct space *space;
	uint8_t *stack; /* a copy, once a byte is changed */
	struct sample *forged;
};

/* The same arguments always give the same input. An operation that cannot apply does nothing. */
struct mutated *mutated_create(const struct sample *sample, const struct presentation *how,
			       const struct mutation *mutation);
void mutated_destroy(struct mutated *mutated);
DEFINE_AUTO(mutated, mutated_destroy)

/* The bits of a perf mask that stand for REGS. */
uint64_t perf_mask_of(const struct arch *arch, struct regset regs);

/* Every register that perf samples and that has a DWARF number: no flags, no segments. */
static inline uint64_t plain_perf_mask(const struct arch *arch)
{
	return perf_mask_of(arch, arch_all_regs(arch));
}

/* The module that the sampled pc is in, whose CFI is the one to be damaged; or NULL. */
const struct module *sampled_module(const struct sample *sample);

/* The registers that `mark-scratch` changes, and the value that it gives each. */
struct regset marked_regs(const struct arch *arch);

static inline uint64_t scratch_mark(int reg)
{
	return 0x5c7a0000 + 0x10 * (uint64_t)reg;
}
