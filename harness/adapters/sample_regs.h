/* For our adapters of peers, which take registers one by one. */
#pragma once

#include "arch/arch.h"
#include "harness/adapters/protocol.h"

static inline void sample_regs(const struct sample_message *sample, const struct arch *arch,
			       struct regs *regs)
{
	*regs = (struct regs){0};
	for (size_t i = 0; i < sample->n_regs && i < sample->n_regs_mapping; i++) {
		const int number = sample->regs_mapping[i];
		const int index =
			number == sample->pc_number ? REG_PC : arch_reg_by_dwarf(arch, number);

		if (index >= 0)
			regs_set(regs, index, sample->regs[i]);
	}
}
