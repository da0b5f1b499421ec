#include "generators/recorder/truth/strand.h"

void strand_init(struct strand *strand, struct stack stack)
{
	*strand = (struct strand){.frames = g_ptr_array_new(), .stack = stack};
}

void strand_deinit(struct strand *strand)
{
	for (size_t i = 0; strand->frames && i < strand->frames->len; i++)
		g_free(strand_frame(strand, i));
	g_clear_pointer(&strand->frames, g_ptr_array_unref);
}

struct shadow_frame *strand_push(struct strand *strand, uint64_t pc, uint64_t sp)
{
	struct shadow_frame *caller = strand_innermost(strand);

	if (strand->depth == strand->frames->len) {
		struct shadow_frame *room = g_new0(struct shadow_frame, 1);

		g_ptr_array_add(strand->frames, &room->recorded);
	}
	struct shadow_frame *frame = strand_frame(strand, strand->depth);

	frame->caller = caller;
	frame->boundary = frame_boundary(caller);
	frame->index = strand->depth++;
	frame->stack = strand->stack;
	frame->jump = frame->callee = frame->call = NULL;
	frame->has_strayed = frame->may_be_in_hook = false;
	frame->unsure_since = frame->landed_at = NEVER;
	frame->saved = (struct save_area){0};
	frame->recorded.id = frame->recorded.conjecture_number = 0;
	frame->recorded.conjecture = SURE;
	frame->recorded.interrupted = frame->callee_moves_sp = frame->crosses = frame->is_noted =
		false;
	frame->recorded.regs.known = REGSET_PC_SP;
	frame->recorded.regs.value[REG_PC] = pc;
	frame->recorded.regs.value[REG_SP] = sp;
	frame->violated = frame->amended = (struct regset){0};
	frame->has_second_halves = false;
	return frame;
}

void strand_pop_to(struct strand *strand, size_t depth)
{
	if (depth < strand->depth) {
		const struct shadow_frame *frame = strand_frame(strand, depth);

		strand->stack = frame->crosses ? frame->home : frame->stack;
	}
	strand->depth = depth;
}

/* Whoever moved the stack may have changed any saved register that pointed into it. */
static void move_frame(struct shadow_frame *frame, uint64_t distance)
{
	frame->recorded.id = 0;
	frame->saved = (struct save_area){0};
	frame->recorded.regs.value[REG_SP] += distance;
	frame->violated = regset_minus(frame->recorded.regs.known, REGSET_PC_SP);
	frame->amended = (struct regset){0};
}

struct strand strand_copy(const struct shadow_frame *innermost, uint64_t distance)
{
	const struct shadow_frame *from = innermost;
	struct strand copy;

	strand_init(&copy, innermost->stack);
	copy.partial = copy.may_be_stale = copy.has_had_violations = true;
	for (strand_push(&copy, 0, 0); from->caller && !from->crosses; from = from->caller)
		strand_push(&copy, 0, 0);
	from = innermost;
	for (size_t i = copy.depth; i-- > 0; from = from->caller)
		*strand_frame(&copy, i) = *from;
	for (size_t i = 0; i < copy.depth; i++) {
		struct shadow_frame *frame = strand_frame(&copy, i);

		frame->caller = i ? strand_frame(&copy, i - 1) : NULL;
		frame->boundary = frame_boundary(frame->caller);
		frame->index = i;
		frame->crosses = false;
		if (distance)
			move_frame(frame, distance);
	}
	return copy;
}
