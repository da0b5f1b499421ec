/* The strands that no thread runs. All of these take the lock. */
#pragma once

#include "generators/recorder/truth/shadow.h"

/* For shadow_context.suspended. */
GTree *suspended_table_create(void);

/*
 * Makes NEXT the thread's strand. The one that it had is kept, in a part for each stack that its
 * calls have crossed to: those parts need not be resumed together.
 */
void suspended_exchange(struct shadow *shadow, struct strand next);

/* The depth at which an arrival goes on in STRAND, or NOWHERE. */
typedef size_t depth_finder(const struct strand *strand, const void *arrival);

/*
 * Takes out into *NEXT the nearest strand at or below SP for which FIND gives a depth, and
 * whose frames outside that depth the stack still holds.
 */
size_t suspended_take(struct shadow *shadow, uint64_t sp, depth_finder *find, const void *arrival,
		      struct strand *next);

bool suspended_has(struct shadow_context *context, uint64_t sp);
