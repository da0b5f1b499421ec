#include "generators/recorder/truth/strand.h"

void strand_init(struct strand *strand, struct stack stack)
{
	*strand = (struct strand){g_ptr_array_new_with_free_func(g_free), .stack = stack};
}

void strand_deinit(struct strand *strand)
{
	g_clear_pointer(&strand->frames, g_ptr_array_unref);
}

struct shadow_frame *strand_push(struct strand *strand, uint64_t pc, uint64_t sp)
{
	if (strand->depth == strand->frames->len)
		g_ptr_array_add(strand->frames, g_new0(struct shadow_frame, 1));
	struct shadow_frame *frame = strand_frame(strand, strand->depth++);

	frame->recorded.id = 0;
	frame->recorded.interrupted = frame->callee_moves_sp = false;
	frame->recorded.regs.known = REGSET_PC_SP;
	frame->recorded.regs.value[REG_PC] = pc;
	frame->recorded.regs.value[REG_SP] = sp;
	frame->stack = strand->stack;
	frame->violated = frame->amended = (struct regset){0};
	frame->latest_calls[0] = frame->latest_calls[1] = NO_CALL;
	return frame;
}

void strand_pop_to(struct strand *strand, size_t depth)
{
	if (depth < strand->depth)
		strand->stack = strand_frame(strand, depth)->stack;
	strand->depth = depth;
}
