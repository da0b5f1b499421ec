/* A register's value has eight bytes, and a preserved vector sixteen. This watches the others. */
#pragma once

#include "generators/recorder/truth/shadow.h"

static inline bool vectors_read(struct shadow *shadow, uint64_t *halves)
{
	return regset_any(shadow->context->vectors) && shadow->guest->read_second_halves &&
	       shadow->guest->read_second_halves(shadow->guest, halves);
}

static inline void vectors_note_call(struct shadow *shadow, struct shadow_frame *frame)
{
	frame->has_second_halves = vectors_read(shadow, frame->second_halves);
}

/* Those whose second half is not as it was at the call that made FRAME. */
struct regset vectors_changed(struct shadow *shadow, const struct shadow_frame *frame);

/* Before a sample of REGS: records the changes that REGS do not show. The caller holds the lock. */
void vectors_note_sample(struct shadow *shadow, const struct regs *regs);
