/* For our own adapters: the parts of a description that come from the tables in arch/. */
#pragma once

#include "arch/arch.h"
#include "harness/adapters/kit.h"

/* The target that this adapter was compiled for; NULL if it is none of ours. */
const struct arch *declared_host(void);

/* Declares that as its host. */
void declare_host(struct kit_reply *reply);

/* Declares ARCH, and that the low WIDTH bytes of REGS are reported. */
void declare_arch_width(struct kit_reply *reply, const struct arch *arch, struct regset regs,
			unsigned width);

/* The same for whole registers. */
void declare_arch(struct kit_reply *reply, const struct arch *arch, struct regset regs);
