/* For our own adapters: the parts of a description that come from the tables in arch/. */
#pragma once

#include "arch/arch.h"
#include "harness/adapters/kit.h"

/* Declares the target that this adapter was compiled for as its host. */
void declare_host(struct kit_reply *reply);

/* Declares ARCH, and that REGS of it are reported. */
void declare_arch(struct kit_reply *reply, const struct arch *arch, struct regset regs);
