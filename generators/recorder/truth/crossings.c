#include "generators/recorder/truth/crossings.h"

#include "generators/recorder/truth/memory.h"

enum {
	/* What a function is taken to use of its stack, if nothing points lower. */
	USUAL_FRAME = 4096,
	/* A drop of sp up to this may be a frame, so the bytes between are recorded. */
	LARGEST_FRAME = 1 << 18,
	/* Code that leaves functions by direct jumps, and never returns, would pile up more. */
	MAX_NESTED = 4096,
};

/* The frames outside a call that crosses. They do not change until that is closed. */
struct departure {
	uint64_t sp; /* the key: the innermost's */
	const struct shadow_frame *innermost;
	bool whole; /* they reach the thread's outermost without crossing */
};

uint64_t crossings_lowest_in_use(struct shadow *shadow)
{
	const struct stack *home = &shadow->strand.stack;
	const uint64_t entry = MIN(frame_sp(strand_innermost(&shadow->strand)), home->top);
	uint64_t lowest = entry - MIN(entry, USUAL_FRAME);
	struct regs regs = {0};

	/* To come back, it has to keep its old sp or a frame pointer. */
	shadow->guest->read_regs(shadow->guest, shadow->context->preserved, &regs);
	regs_set(&regs, REG_SP, shadow->clues.last_sp);
	regset_each (index, regs.known) {
		if (entry - regs.value[index] <= LARGEST_FRAME)
			lowest = MIN(lowest, regs.value[index]);
	}
	return MAX(lowest, home->low);
}

/* With no outer frames, code is free to choose its stack. */
static void choose_stack(struct shadow *shadow, uint64_t sp)
{
	struct strand *strand = &shadow->strand;

	shadow_raise_stack_top(shadow, sp);
	if (stack_holds(&strand->stack, sp) &&
	    (!strand->partial || strand->stack.top - sp - FIRST_FRAME_REACH <= USUAL_FRAME))
		return;
	strand->stack = memory_stack_at(shadow->context, sp, FIRST_FRAME_REACH);
	strand->stack.shares_mapping |= strand->partial;
}

static struct shadow_frame *cross(struct shadow *shadow, uint64_t pc, uint64_t sp,
				  uint64_t callee_pc)
{
	struct strand *strand = &shadow->strand;
	struct shadow_frame *outer = strand_innermost(strand);
	const struct stack home = strand->stack;
	const uint64_t left_at = crossings_lowest_in_use(shadow);
	struct departure *departure = g_new(struct departure, 1);

	*departure = (struct departure){.sp = frame_sp(outer),
					.innermost = outer,
					.whole = !strand->partial && !frame_crossing(outer)};
	frame_conjecture(outer);
	/* A stack that starts just where a live one did belongs to another context. */
	if (outer->callee && frame_crossing(outer) && frame_sp(frame_crossing(outer)) == sp)
		outer->callee->swaps_stacks = true;
	if (!crossings_is_at_home(strand, sp) || frame_sp(outer) - sp > LARGEST_FRAME) {
		strand->stack = memory_stack_at(shadow->context, sp, FIRST_FRAME_REACH);
		strand->stack.shares_mapping = true;
	}
	struct shadow_frame *frame = shadow_push_caller(shadow, pc, sp, callee_pc);

	frame->crosses = true;
	frame->home = home;
	frame->left_at = left_at;
	shadow->crossings++;
	g_mutex_lock(&shadow->context->lock);
	g_hash_table_add(shadow->context->departures, departure);
	g_mutex_unlock(&shadow->context->lock);
	return frame;
}

struct shadow_frame *crossings_push_caller(struct shadow *shadow, uint64_t pc, uint64_t sp,
					   uint64_t callee_pc)
{
	if (shadow->strand.depth && crossings_may_have_left(shadow, sp)) {
		if (shadow->crossings < MAX_NESTED)
			return cross(shadow, pc, sp, callee_pc);
		shadow_lose_truth(shadow);
	}
	if (!shadow->strand.depth)
		choose_stack(shadow, sp);
	return shadow_push_caller(shadow, pc, sp, callee_pc);
}

void crossings_conjecture_caller(struct shadow *shadow, uint64_t sp)
{
	if (shadow->strand.depth && crossings_may_have_left(shadow, sp))
		frame_conjecture(strand_innermost(&shadow->strand));
}

void crossings_note_interruption(struct shadow *shadow, uint64_t sp)
{
	if (shadow_knows_nothing(shadow))
		choose_stack(shadow, sp);
	/* An sp that is on no stack has overflowed its own. */
	if (crossings_may_have_left(shadow, sp) && memory_is_readable(shadow->context, sp))
		crossings_conjecture_caller(shadow, sp);
}

bool crossings_close(struct shadow_context *context, const struct shadow_frame *frame)
{
	const uint64_t sp = frame_sp(frame->caller);
	const struct departure *departure = g_hash_table_lookup(context->departures, &sp);

	return departure && departure->innermost == frame->caller &&
	       g_hash_table_remove(context->departures, &sp);
}

bool crossings_take_over(struct shadow_context *context, uint64_t pc, uint64_t sp,
			 struct strand *next)
{
	const struct departure *departure = g_hash_table_lookup(context->departures, &sp);

	if (!departure || frame_pc(departure->innermost) != pc)
		return false;
	*next = strand_copy(departure->innermost, 0);
	next->partial = !departure->whole;
	g_hash_table_remove(context->departures, &sp);
	return true;
}
