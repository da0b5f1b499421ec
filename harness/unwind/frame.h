/* One frame. Its values belong to the walk or the trace that it is part of. */
#pragma once

#include "harness/unwind/module.h"

struct fc_frame {
	const struct target *target;
	const struct fc_module *module;
	uint64_t *values; /* by register index */
	struct regset known;
	enum fc_method method;
	bool interrupted;
};

/* A return address may lie past the end of a function whose last call never returns. */
static inline uint64_t frame_code_address(const struct fc_frame *frame)
{
	return frame->values[REG_PC] - !frame->interrupted;
}

static inline bool frame_get(const struct fc_frame *frame, int index, uint64_t *value)
{
	if (index < 0 || !regset_has(frame->known, index))
		return false;
	*value = frame->values[index];
	return true;
}

static inline void frame_set(struct fc_frame *frame, int index, uint64_t value)
{
	regset_add(&frame->known, index);
	frame->values[index] = value;
}
