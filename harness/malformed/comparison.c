#include "harness/malformed/comparison.h"

struct answer *answer_copy(const struct answer *answer)
{
	if (!answer)
		return NULL;
	size_t size = sizeof(*answer) + strlen(answer->detail) + 1;

	for (size_t i = 0; i < answer->frame_count; i++)
		size += sizeof(struct answer_frame) + answer->frames[i].regs.left;
	struct answer *copy = g_malloc(size);
	struct answer_frame *frames = (struct answer_frame *)(copy + 1);
	char *rest = (char *)(frames + answer->frame_count);

	*copy = *answer;
	copy->frames = frames;
	for (size_t i = 0; i < answer->frame_count; i++) {
		frames[i] = answer->frames[i];
		frames[i].regs.at = (const uint8_t *)rest;
		if (frames[i].regs.left)
			rest = mempcpy(rest, answer->frames[i].regs.at, frames[i].regs.left);
	}
	copy->detail = memcpy(rest, answer->detail, strlen(answer->detail) + 1);
	return copy;
}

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
