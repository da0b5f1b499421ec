#include "harness/suites/comparison.h"

/* The first declared register that differs, or -1. */
static int differing_reg(const struct answer_frame *left, const struct answer_frame *right,
			 const struct arch_support *support)
{
	struct regs a, b;

	answer_frame_regs(left, support->arch, &a);
	answer_frame_regs(right, support->arch, &b);
	regset_each (reg, regset_and(support->regs, regset_or(a.known, b.known))) {
		if (regset_has(a.known, reg) != regset_has(b.known, reg) ||
		    (a.value[reg] ^ b.value[reg]) & support->masks[reg])
			return reg;
	}
	return -1;
}

bool answers_differ(const struct answer *expected, const struct answer *actual,
		    const struct arch_support *support, size_t limit, struct difference *difference)
{
	const size_t count = MIN(expected->frame_count, limit),
		     shared = MIN(count, actual->frame_count);

	for (size_t i = 0; i < shared; i++) {
		*difference = (struct difference){
			i, differing_reg(&expected->frames[i], &actual->frames[i], support)};
		if (difference->reg >= 0)
			return true;
	}
	*difference = (struct difference){shared, -1};
	return count != actual->frame_count || (count < limit && expected->stop != actual->stop);
}
