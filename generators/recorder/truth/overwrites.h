/*
 * A C++ runtime enters a handler by overwriting the registers that one of its functions has saved,
 * and leaving through that function's epilogue. From the first such write on, correct CFI describes
 * the handler's frame. The jump shows which words those were, and this finds when they changed.
 */
#pragma once

#include "generators/recorder/truth/shadow.h"

/* For shadow.history. */
GHashTable *overwrites_table_create(void);

/* A change_observer, with the shadow as its context. */
void overwrites_observe(void *context, const struct segment *now, const uint8_t *before);

/*
 * The first sample that held an overwritten register, or UINT64_MAX. The running function has just
 * jumped into the function that made the call of LANDING, which is NULL if that is not known.
 */
uint64_t overwrites_first_sample(struct shadow *shadow, const struct shadow_frame *landing);

/* The first of the latest samples that all held VALUE at ADDRESS, or NEVER. */
uint64_t overwrites_held_since(struct shadow *shadow, uint64_t address, uint64_t value);
