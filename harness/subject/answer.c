#include "harness/subject/answer.h"

enum {
	REGISTER_ENTRY_SIZE = 12
};

bool answer_read(struct answer *answer, struct cursor payload, uint32_t id, uint32_t frame_limit,
		 GArray *storage, struct fc_error *err)
{
	const uint32_t echoed = cursor_u32(&payload), count = cursor_u32(&payload);

	if (!cursor_ok(&payload))
		return error_set(err, "FRAMES is too short for its id and frame count");
	if (echoed != id)
		return error_set(err,
				 "FRAMES does not carry the id of the oldest unanswered SAMPLE");
	if (count > frame_limit)
		return error_set(err, "FRAMES has %u frames, and the SAMPLE's limit was %u", count,
				 frame_limit);
	g_array_set_size(storage, count);
	for (uint32_t i = 0; i < count; i++) {
		struct answer_frame *frame = &g_array_index(storage, struct answer_frame, i);

		frame->pc = cursor_u64(&payload);
		const uint32_t flagged = cursor_u32(&payload),
			       method = flagged & ~FRAME_WAS_INTERRUPTED;

		frame->interrupted = flagged & FRAME_WAS_INTERRUPTED;

		frame->regs =
			cursor_take(&payload, (uint64_t)cursor_u32(&payload) * REGISTER_ENTRY_SIZE);
		if (!cursor_ok(&payload))
			return error_set(err, "FRAMES ends inside frame %u of %u", i, count);
		if (method >= METHOD_COUNT)
			return error_set(err, "FRAMES gives frame %u the unknown method %u", i,
					 method);
		frame->method = (enum frame_method)method;
	}
	const uint32_t stop = cursor_u32(&payload);
	const char *detail = cursor_string(&payload);

	if (!cursor_ok(&payload))
		return error_set(
			err,
			"FRAMES has no stop reason and NUL-terminated detail after its frames");
	if (stop >= STOP_REASON_COUNT)
		return error_set(err, "FRAMES has the unknown stop reason %u", stop);
	*answer = (struct answer){.kind = ANSWER_FRAMES,
				  .stop = (enum stop_reason)stop,
				  .detail = detail,
				  .frames = (void *)storage->data,
				  .frame_count = count,
				  .at_limit = count == frame_limit,
				  .nanoseconds = payload.left >= 8 ? cursor_u64(&payload) : 0};
	return true;
}

void answer_frame_regs(const struct answer_frame *frame, const struct arch *arch, struct regs *regs)
{
	int index = REG_PC;

	regs->known = (struct regset){0};
	for (size_t at = 0; at < frame->regs.left; at += REGISTER_ENTRY_SIZE) {
		index = arch_reg_after(arch, index,
				       (int64_t)load_uint(frame->regs.at + at, 4, false));
		if (index >= 0)
			regs_set(regs, index, load_uint(frame->regs.at + at + 4, 8, false));
	}
	regs_set(regs, REG_PC, frame->pc);
}

struct frame_match answer_frame_compare(const struct answer_frame *frame, const struct arch *arch,
					const struct regs *truth, const uint64_t *masks)
{
	struct regset given = regset_of(REG_PC), wrong = {0};
	int index = REG_PC;

	for (size_t at = 0; at < frame->regs.left; at += REGISTER_ENTRY_SIZE) {
		index = arch_reg_after(arch, index,
				       (int64_t)load_uint(frame->regs.at + at, 4, false));
		if (index <= REG_PC)
			continue;
		regset_add(&given, index);
		if ((load_uint(frame->regs.at + at + 4, 8, false) ^ truth->value[index]) &
		    masks[index])
			regset_add(&wrong, index);
		else
			regset_remove(&wrong, index); /* the last of two entries counts */
	}
	if ((frame->pc ^ truth->value[REG_PC]) & masks[REG_PC])
		regset_add(&wrong, REG_PC);
	return (struct frame_match){given, wrong};
}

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
