#include "generators/recorder/truth/vectors.h"

static struct regset changed_since(struct shadow *shadow, const struct shadow_frame *frame,
				   uint64_t *now)
{
	struct regset changed = {0};
	unsigned i = 0;

	if (!frame || !frame->has_second_halves || !vectors_read(shadow, now))
		return changed;
	if (memcmp(now, frame->second_halves, sizeof(frame->second_halves)) == 0)
		return changed;
	regset_each_quickly (index, shadow->context->vectors) {
		if (now[i] != frame->second_halves[i])
			regset_add(&changed, (int)index);
		i++;
	}
	return changed;
}

struct regset vectors_changed(struct shadow *shadow, const struct shadow_frame *frame)
{
	/* Every return of every target comes here. */
	if (!frame->has_second_halves)
		return (struct regset){0};
	uint64_t now[MAX_PRESERVED_VECTORS] = {0};

	return changed_since(shadow, frame, now);
}

void vectors_note_sample(struct shadow *shadow, const struct regs *regs)
{
	const struct shadow_frame *frame = strand_innermost(&shadow->strand);
	uint64_t now[MAX_PRESERVED_VECTORS] = {0};
	unsigned i = 0;

	/* The sample may not list a frame that is only guessed. */
	if (!frame || frame->recorded.conjecture)
		return;
	const struct regset changed = changed_since(shadow, frame, now);

	regset_each (index, shadow->context->vectors) {
		if (regset_has(changed, index) &&
		    regs->value[index] == frame->recorded.regs.value[index])
			encoder_second_half(
				shadow->context->encoder,
				&(struct second_half){.tid = shadow->tid,
						      .reg = index,
						      .now = now[i],
						      .at_call = frame->second_halves[i]});
		i++;
	}
}
