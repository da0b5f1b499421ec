/*
 * Code counts as sampled only once a sample of it has kept its truth. One whose first sample is
 * voided is sampled again: at once while that is cheap, and else when its function has returned,
 * other than to a routine that always switches. So such a routine does not flood the recording.
 */
#pragma once

#include "generators/recorder/truth/shadow.h"

struct resampling *resampling_create(void);
void resampling_destroy(struct resampling *resampling);

/* Before the return to FRAME, whose callee is known. */
void resampling_note_return(struct shadow_context *context, const struct shadow_frame *frame);

/* The rest need the lock. */

/* The thread's latest sample was the first of SITE. */
void resampling_note_first(struct shadow *shadow, struct site *site);

/* The samples of TID in [FIRST, END) have lost their truth, by the function at CAUSE or NULL. */
void resampling_note_voided(struct shadow_context *context, uint32_t tid, uint64_t first,
			    uint64_t end, struct site *cause);
