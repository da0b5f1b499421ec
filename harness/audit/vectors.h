/* What a frame's registers do not show of vectors: their second halves, and their length. */
#pragma once

#include "harness/audit/inspection.h"

/* STEP is that of frame 0. Returns the registers of which only the second half has changed. */
struct regset vector_halves_judge(struct inspection *in, const struct trail *trail,
				  struct instruction *place, const struct sample *sample,
				  const struct step *step);

/* The truth has no length for a caller; a sample at its callee's first instruction has. */
struct vector_lengths *vector_lengths_create(void);
void vector_lengths_destroy(struct vector_lengths *lengths);

/* Before the sample's steps. */
void vector_lengths_watch(struct inspection *in, const struct trail *trail,
			  struct instruction *place, const struct sample *sample);

/*
 * Judges the length by the latest step, which is from INSTRUCTION; that may be NULL. The next step
 * gets the true length, so that its row is not blamed for this one's.
 */
void vector_lengths_judge(struct inspection *in, struct instruction *instruction,
			  struct stepper *stepper);
