/*
 * Frames that may or may not be there. A jump after which the link register, or the top of the
 * stack, holds a new address of code may be a call. A function that has given up its return address
 * may have been left, or never have been one. Such a frame is recorded with a conjecture: a return
 * to it confirms that, a return past it refutes it, and until then samples end inside it.
 */
#pragma once

#include "generators/recorder/truth/shadow.h"

enum guess_scope {
	GUESS_NEXT,	/* only if the address is just past the jump */
	GUESS_ANYWHERE, /* any address, the first time that this jump is taken, or into a function
			 */
	GUESS_FIRST,	/* any address, as the first frame on a new stack */
};

/* After the jump that ended FROM and led to TO. True if it has added a frame. */
bool guesses_try(struct shadow *shadow, const struct block *from, struct site *to, uint64_t sp,
		 enum guess_scope scope);

/* A transfer to PC and SP refutes the innermost guesses if it returns to a frame outside them. */
void guesses_review_at_return(struct shadow *shadow, uint64_t pc, uint64_t sp);

/* Before the frame is added of a call that will return to PC and SP. */
void guesses_review_at_call(struct shadow *shadow, uint64_t pc, uint64_t sp);

/* Before a frame is added for a signal at PC, whose handler may never come back to settle a guess.
 */
void guesses_note_interruption(struct shadow *shadow, uint64_t pc);

/*
 * Whether a guess has the shape of a jump within a function that holds a pointer to code: no call
 * is made with such an sp, or its target is far nearer than the place that it would return to.
 */
bool guesses_is_implausible(const struct shadow *shadow, const struct shadow_frame *frame);

/* At the first call of ENTRY. What was taken for a return address may be a pointer to it. */
void guesses_note_function(struct shadow *shadow, struct site *entry);

/* An indirect jump has taken SP above the innermost unlikely frames, which settles nothing. */
void guesses_drop_passed(struct shadow *shadow, uint64_t pc, uint64_t sp);

/* Whether the call that made FRAME led to just past itself, and so may only fetch the pc. */
static inline bool guesses_may_fetch_pc(const struct shadow_frame *frame)
{
	enum {
		MAX_SKIPPED_DATA = 64
	};

	/* A callee before the call wraps to a large distance. */
	return frame->callee_pc - frame_pc(frame) <= MAX_SKIPPED_DATA && frame->call &&
	       !frame->callee->has_returned;
}

/* After a call instruction has made FRAME. */
static inline void guesses_note_call(struct shadow_frame *frame)
{
	if (!guesses_may_fetch_pc(frame))
		return;
	if (frame->call->fetches_pc) {
		frame->recorded.conjecture = UNLIKELY;
		return;
	}
	frame->unsure_since = frame->entered_at;
	if (frame->call->may_fetch_pc)
		frame->recorded.conjecture = CONJECTURED;
}

/*
 * The function that would return to FRAME may be running no more, and its caller in its place.
 * Voids the samples since that may have happened.
 */
void guesses_suspect_left(struct shadow *shadow, struct shadow_frame *frame);
void guesses_suspect_left_under_lock(struct shadow *shadow, struct shadow_frame *frame);

/* After a jump, within the innermost frame, to where a call returns. */
void guesses_note_jump_past_call(struct shadow *shadow);

/* After a return, from FROM to PC and SP, that no frame expected and that leaves none. */
void guesses_note_stray_return(struct shadow *shadow, const struct block *from,
			       const struct site *to, uint64_t sp);
