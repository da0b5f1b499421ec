/* Callees that do not restore a preserved register. */
#pragma once

#include "generators/recorder/truth/shadow.h"

/* At the return, by the instruction at RETURN_PC, to the innermost frame. */
void violations_check(struct shadow *shadow, uint64_t return_pc);

/*
 * At a landing pad of the frame at DEPTH. Where a handler's arguments travel in preserved
 * registers, as on s390x, the C++ runtime has overwritten their saved values. That is no fault.
 */
void violations_excuse_landing(struct shadow *shadow, size_t depth);

/* How many preserved registers are not as they were at the call that made FRAME. */
int violations_count(struct shadow *shadow, const struct shadow_frame *frame);

/*
 * At the return to the innermost frame, on a stack that others have used. Registers that no
 * function has saved may be those of another context with the same callers.
 */
void violations_excuse_resumption(struct shadow *shadow);

/* Tells the recording of those in its new frames, from FIRST inwards. The caller holds the lock. */
void violations_publish(struct shadow *shadow, size_t first);
