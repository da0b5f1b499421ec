/*
 * What functions have saved on the stack bears the shadow stack out. Frames stay known only while
 * their return addresses lie where they lay: a program may copy another stack over them, as
 * coroutines that share one stack and continuations do, and no transfer need show that.
 *
 * One address that is overwritten with something else is a hook or an overflow, which `audit` must
 * see. That alone takes no truth away.
 */
#pragma once

#include "generators/recorder/truth/shadow.h"

/* How much of a stack must be as it was. */
enum rigour {
	NOTHING_CHANGED, /* nothing that was found there before is gone */
	ALL_FOUND,	 /* and each return address is found */
	SAME_REGISTERS,	 /* and beside it, each word that held a register at saved_note() */
};

/* False if the running function's return address was pushed, and has been written over. */
bool saved_keeps_own_address(struct shadow *shadow);

/*
 * A signal has interrupted SP, and its handler starts with SIGNAL_SP. In a longjmp's last
 * instructions, that overwrites the frames that are being left, which then show nothing.
 */
void saved_give_up_passed(struct shadow *shadow, uint64_t sp, uint64_t signal_sp);

/* The rest need the lock. */

/* Before STRAND is left: notes what its functions have saved. */
void saved_note(struct shadow *shadow, const struct strand *strand);

/* Whether the stack bears out the frames of STRAND outside DEPTH. */
bool saved_is_intact(struct shadow *shadow, const struct strand *strand, size_t depth,
		     enum rigour rigour);

/* The first sample that may lack something that the running function's callers saved, or NEVER. */
uint64_t saved_overwritten_since(struct shadow *shadow);

/* Whether one of their return addresses has given way to that of another call. */
bool saved_is_replaced(struct shadow *shadow);

/* Makes a conjecture of each of the running function's callers that the stack does not show. */
void saved_conjecture_unseen(struct shadow *shadow);

/*
 * Holds the thread's frames against the stacks in SAMPLE, before that is recorded. False if another
 * stack has taken their place; the samples in which that may have begun are then amended.
 */
bool saved_bears_out(struct shadow *shadow, const struct encoder_sample *sample);
