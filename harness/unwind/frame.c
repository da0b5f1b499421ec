#include "harness/unwind/frame.h"

uint64_t fc_frame_pc(const struct fc_frame *frame)
{
	return frame->values[REG_PC];
}

uint64_t fc_frame_lookup_pc(const struct fc_frame *frame)
{
	return frame_code_address(frame);
}

bool fc_frame_interrupted(const struct fc_frame *frame)
{
	return frame->interrupted;
}

enum fc_method fc_frame_method(const struct fc_frame *frame)
{
	return frame->method;
}

const char *fc_frame_arch(const struct fc_frame *frame)
{
	return frame->target->arch->name;
}

bool fc_frame_sp(const struct fc_frame *frame, uint64_t *value)
{
	return frame_get(frame, REG_SP, value);
}

bool fc_frame_reg(const struct fc_frame *frame, int dwarf, uint64_t *value)
{
	return frame_get(frame, target_reg(frame->target, dwarf), value);
}

size_t fc_frame_known_regs(const struct fc_frame *frame, int *dwarf, size_t capacity)
{
	size_t count = 0;

	regset_each (index, frame->known) {
		if (count < capacity)
			dwarf[count] = frame->target->arch->regs[index].dwarf;
		count++;
	}
	return count;
}

const struct fc_module *fc_frame_module(const struct fc_frame *frame)
{
	return frame->module;
}
