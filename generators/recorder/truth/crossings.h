/*
 * Functions that take sp away from their own frame: to another stack, or up past their return
 * address. Such a function may come back and return, or it may be leaving for good, and its callers
 * may then run on elsewhere. So the frame that it would return to is a conjecture until it does.
 */
#pragma once

#include "generators/recorder/truth/shadow.h"

/* Whether SP can be in the frame of the running function. */
static inline bool crossings_is_at_home(const struct strand *strand, uint64_t sp)
{
	const struct shadow_frame *frame = strand_innermost(strand);

	return stack_holds(&strand->stack, sp) &&
	       (!frame || frame->recorded.interrupted || sp <= frame_sp(frame));
}

/* A runtime's stacks may lie side by side, so there a large frame cannot be told from a switch. */
static inline bool crossings_may_have_left(const struct shadow *shadow, uint64_t sp)
{
	const struct strand *strand = &shadow->strand;

	return !crossings_is_at_home(strand, sp) ||
	       (strand->partial && sp + STACKS_APART < shadow->clues.last_sp) ||
	       (strand->stack.shares_mapping && sp + LARGE_FRAME < shadow->clues.last_sp);
}

/* Where the running function is seen with such an SP. It does not need the lock. */
void crossings_conjecture_caller(struct shadow *shadow, uint64_t sp);

/* The lowest byte that the running function may use of the stack that it was called on. */
uint64_t crossings_lowest_in_use(struct shadow *shadow);

/* As shadow_push_caller(), for a call whose SP may be anywhere. */
struct shadow_frame *crossings_push_caller(struct shadow *shadow, uint64_t pc, uint64_t sp,
					   uint64_t callee_pc);

/* Before a frame is added for a signal that has come at SP. */
void crossings_note_interruption(struct shadow *shadow, uint64_t sp);

/* The rest need the lock. */

/* Before FRAME, which crosses, is dropped. False if its callers have gone on without it. */
bool crossings_close(struct shadow_context *context, const struct shadow_frame *frame);

/*
 * Copies to *NEXT the frames that some thread has left behind at a crossing, if the innermost
 * of them has PC and SP.
 */
bool crossings_take_over(struct shadow_context *context, uint64_t pc, uint64_t sp,
			 struct strand *next);
