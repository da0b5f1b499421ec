/*
 * What becomes of a thread's frames and samples once switches.c has recognised a transfer. Here
 * what the recogniser could not prove is made a conjecture.
 */
#pragma once

#include "generators/recorder/truth/landings.h"

/*
 * Before the thread's strand changes. FIRST is the first sample at which the stack was uncertain,
 * unless that is the whole of the running function.
 */
void arrivals_mark_switch(struct shadow *shadow, uint64_t first, bool from_entry);

/* Whatever the running function is called for from now on, it may return on another stack. */
void arrivals_note_swapper(const struct arrival *at);

/* Before the running function is left for a place that is not known to be in one of its callers. */
void arrivals_mark_departure(const struct arrival *at);

/* After a transfer that was no plain return, outer frames need the stack's word for them. */
void arrivals_conjecture_unseen(struct shadow *shadow);

/* Goes on in the function at DEPTH of NEXT; if RETURNS, at the end of the call that it was in. */
void arrivals_resume(const struct arrival *at, struct strand next, size_t depth, bool returns);

/* Goes on in the suspended strand that the arrival returns to, if there is one. */
bool arrivals_resume_suspended(const struct arrival *at);

/* Returns to the innermost frame of COPY, if the stack bears the others out. It takes COPY. */
bool arrivals_resume_copy(const struct arrival *at, struct strand copy);

/* Takes up the suspended strand that the arrival lands in beyond doubt, if there is one. */
bool arrivals_land_in_suspended(const struct arrival *at);

/* Drops the frames that the arrival has left, if it is in a live one. */
bool arrivals_land(const struct arrival *at);
