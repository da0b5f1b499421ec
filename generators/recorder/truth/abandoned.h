/*
 * Samples are found to be `switching` when their switch arrives. One that a signal interrupts, and
 * whose handler leaves by a jump of its own, never does. It is known by its function instead, which
 * has switched before or does so later.
 */
#pragma once

#include "generators/recorder/truth/shadow.h"

/* For shadow_context.switchers. */
GHashTable *abandoned_table_create(void);

/* The running function has just switched. FROM_ENTRY if all of it counts as the switch. */
void abandoned_note_switch(struct shadow *shadow, bool from_entry);

/* Before a jump drops the frames from DEPTH inwards. */
void abandoned_note_dropped(struct shadow *shadow, size_t depth);
