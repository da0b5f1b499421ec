#include "generators/recorder/truth/landings.h"

#include "generators/recorder/truth/guesses.h"
#include "generators/recorder/truth/violations.h"

enum {
	/* Eight instructions: more than lie between swapcontext's call and its label. */
	MAX_LABEL_DISTANCE = 32,
};

/* The frames outside this depth lie beyond a crossing, and may have gone on elsewhere. */
static size_t floor_of(const struct strand *strand)
{
	const struct shadow_frame *crossing = frame_crossing(strand_innermost(strand));

	return crossing ? crossing->index : 0;
}

size_t landings_find_return(const struct strand *strand, const struct arrival *at)
{
	for (size_t i = strand->depth, floor = floor_of(strand); i > floor;) {
		struct shadow_frame *frame = strand_frame(strand, --i);

		if (frame_sp(frame) == at->sp && frame_pc(frame) == at->site->pc &&
		    !frame->recorded.interrupted)
			return i;
		/* sp only rises from here on, up to a signal that came on another stack. */
		if (frame_sp(frame) > at->sp && !frame->recorded.interrupted)
			i = frame->boundary ? frame->boundary->index + 1 : 0;
	}
	return NOWHERE;
}

/*
 * aarch64's swapcontext has no frame, calls setcontext, and is resumed at a label past that call.
 * A label before the call wraps to a large distance.
 */
static bool resumes_at_label(const struct strand *strand, const struct arrival *at)
{
	const struct shadow_frame *inner = strand_innermost(strand);

	return inner->caller && frame_sp(inner) == at->sp && frame_sp(inner->caller) == at->sp &&
	       at->site->pc - frame_pc(inner) <= MAX_LABEL_DISTANCE;
}

size_t landings_find_resumption(const struct strand *strand, const void *arrival)
{
	const size_t depth = landings_find_return(strand, arrival);

	return depth == NOWHERE && resumes_at_label(strand, arrival) ? strand->depth - 1 : depth;
}

static bool is_dropped_by(const struct shadow_frame *frame, uint64_t sp)
{
	return stack_holds(&frame->stack, sp) && frame_sp(frame) <= sp;
}

/* Whether a call has returned to this place before, into a frame of the size that DEPTH gives. */
static bool has_returned_here(const struct strand *strand, size_t depth, const struct arrival *at)
{
	return at->site->received_return &&
	       at->site->frame_size_at_return == strand_frame_size(strand, depth, at->sp);
}

struct landing landings_find(const struct strand *strand, const struct arrival *at)
{
	const size_t floor = floor_of(strand);
	size_t depth = strand->depth;

	if (landings_find_return(strand, at) != NOWHERE) {
		depth = landings_find_return(strand, at);
		return (struct landing){depth, has_returned_here(strand, depth, at) ? RETURNED_HERE
										    : SP_IS_SAME};
	}
	while (depth > floor && !is_dropped_by(strand_frame(strand, depth - 1), at->sp))
		depth--;
	if (depth == floor)
		return (struct landing){NOWHERE, NO_EVIDENCE};
	while (depth > floor && is_dropped_by(strand_frame(strand, depth - 1), at->sp))
		depth--;
	/* Only a return leads into a signal's trampoline. */
	if (depth && strand_frame(strand, depth - 1)->recorded.interrupted &&
	    frame_sp(strand_frame(strand, depth)) != at->sp)
		return (struct landing){NOWHERE, NO_EVIDENCE};
	if (has_returned_here(strand, depth, at))
		return (struct landing){depth, RETURNED_HERE};
	/* setjmp may have had more arguments on the stack than the call that is being left. */
	if (depth > floor && frame_pc(strand_frame(strand, depth)) != at->site->pc &&
	    frame_sp(strand_frame(strand, depth - 1)) - at->sp <= MOST_ARGUMENT_BYTES &&
	    has_returned_here(strand, depth - 1, at))
		return (struct landing){depth - 1, RETURNED_HERE};
	const struct shadow_frame *left = strand_frame(strand, depth);
	const uint64_t rise = at->sp - frame_sp(left);

	if (rise >= STACKS_APART || (rise && left->crosses))
		return (struct landing){NOWHERE, NO_EVIDENCE};
	if (violations_count(at->shadow, left) <= (rise ? 0 : EXCEPTION_REGISTERS))
		return (struct landing){depth, REGISTERS_MATCH};
	return (struct landing){depth, rise ? SP_IS_NEAR : SP_IS_SAME};
}

/* Whether nothing has shown that the function that would return to FRAME was still running. */
static bool may_be_left_over(const struct strand *strand, const struct shadow_frame *frame,
			     uint64_t last_sp)
{
	if (frame->recorded.conjecture == UNLIKELY ||
	    (frame->recorded.conjecture == CONJECTURED && frame->landed_at != NEVER))
		return true;
	if (frame->unsure_since == NEVER)
		return false;
	return guesses_may_fetch_pc(frame) ||
	       (frame == strand_innermost(strand) ? last_sp >= frame_sp(frame)
						  : frame->saved.slot == NOT_ON_STACK);
}

bool landings_may_stay_in_callee(const struct strand *strand, const struct arrival *at,
				 struct landing landing)
{
	const struct shadow_frame *left = strand_frame(strand, landing.depth);

	/* A guessed frame that has been returned to is gone, but another may have its sp. */
	bool may_stay = frame_pc(left) != at->site->pc;

	if (landing.evidence == RETURNED_HERE || frame_sp(left) != at->sp ||
	    left->recorded.interrupted || landings_find_return(strand, at) != NOWHERE)
		return false;
	for (const struct shadow_frame *frame = strand_innermost(strand); frame != left;
	     frame = frame->caller) {
		if (frame_sp(frame) != at->sp &&
		    !may_be_left_over(strand, frame, at->shadow->clues.last_sp))
			return false;
		may_stay |= frame_sp(frame) == at->sp && frame_pc(frame) != at->site->pc;
	}
	return may_stay;
}

size_t landings_find_sure(const struct strand *strand, const void *arrival)
{
	const struct landing landing = landings_find(strand, arrival);

	/* Contexts that share a stack have frames of the same sizes in the same places. */
	return landing.evidence >= REGISTERS_MATCH && !strand->shares_stack &&
			       !landings_may_stay_in_callee(strand, arrival, landing)
		       ? landing.depth
		       : NOWHERE;
}
