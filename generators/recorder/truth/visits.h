/*
 * A visit follows a thread from somewhere in its run. What called the visited code is unknown, so
 * the truth is partial: the frames that are entered from then on, and at most one caller.
 */
#pragma once

#include "generators/recorder/truth/tracer.h"

enum visit_entry {
	VISIT_ANYWHERE,
	VISIT_LIKELY_CALL, /* the caller's frame holds only if the code returns to it */
	VISIT_CALL,
};

/* Forgets the thread's frames, before it runs unseen. */
void visit_end(struct traced_thread *thread);

/* Starts afresh before the instruction at PC. */
void visit_begin(struct traced_thread *thread, uint64_t pc, enum visit_entry entry);

/* Whether the thread, now at PC, has come back to a likely caller by something else than a return.
 */
bool visit_misses_caller(struct traced_thread *thread, uint64_t pc);

/*
 * Ends the visit, but moves its outermost DEPTH frames to *KEPT, which the caller then owns. False,
 * with no frames in *KEPT, if they could not be taken up again.
 */
bool visit_pause(struct traced_thread *thread, size_t depth, struct strand *kept);

/*
 * At the return to the innermost frame of KEPT, which it takes. False if the registers or the stack
 * are not as they were left; the thread is then unchanged.
 */
bool visit_resume(struct traced_thread *thread, struct strand *kept);

/* Outside a visit, at the first instruction of a function that registers CFI. */
void visit_registrar(struct traced_thread *thread, uint64_t pc);

/*
 * Gives CHILD, the new thread of a new tracer, what PARENT knew of the code when it forked, and
 * with HAS_FRAMES its frames.
 */
void visit_inherit(struct traced_thread *child, const struct traced_thread *parent,
		   bool has_frames);
