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

/* Takes out into *NEXT the nearest strand at or below SP for which FIND gives a depth. */
size_t suspended_take(struct shadow *shadow, uint64_t sp, depth_finder *find, const void *arrival,
		      struct strand *next);

bool suspended_has(struct shadow_context *context, uint64_t sp);

/* A new context has the stack that ends at TOP, so the one that had it can never be resumed. */
void suspended_forget_stack(struct shadow_context *context, uint64_t top);

/* Whether the return address of each of STRAND's frames outside DEPTH is still on the stack. */
bool suspended_is_intact(struct shadow *shadow, const struct strand *strand, size_t depth);
