/*
 * Calls that are made by setting a return address and jumping. A jump after which the link
 * register, or the top of the stack, holds a new address of code may be one. Its frame is recorded
 * with a conjecture, which only a return to it confirms.
 */
#pragma once

#include "generators/recorder/truth/shadow.h"

enum guess_scope {
	GUESS_NEXT,	/* only if the address is just past the jump */
	GUESS_ANYWHERE, /* any address, the first time that this jump runs */
	GUESS_FIRST,	/* any address, as the first frame on a new stack */
};

/* After the jump that ended FROM and led to PC. True if it has added a frame. */
bool guesses_try(struct shadow *shadow, const struct block *from, uint64_t pc, uint64_t sp,
		 enum guess_scope scope);

/* Drops the innermost frames that are guesses, if a transfer to PC and SP cannot be inside them. */
void guesses_review(struct shadow *shadow, uint64_t pc, uint64_t sp);
