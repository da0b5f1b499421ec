/* For those of our adapters whose subjects take registers one by one. */
#pragma once

#include "arch/arch.h"
#include "harness/adapters/protocol.h"

static inline void sample_regs(const struct sample_message *sample, const struct arch *arch,
			       struct regs *regs)
{
	int index = -1;

	*regs = (struct regs){0};
	for (size_t i = 0; i < sample->n_regs && i < sample->n_regs_mapping; i++) {
		const int number = sample->regs_mapping[i];

		index = number == sample->pc_number ? REG_PC : arch_reg_after(arch, index, number);
		if (index >= 0)
			regs_set(regs, index, sample->regs[i] & size_mask(arch->regs[index].size));
	}
}
