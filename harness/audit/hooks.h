/*
 * Return addresses that are overwritten in their save slot, by a function tracer or an overflow.
 * The victim's CFI then gives another caller than the true one, and is right to.
 */
#pragma once

#include "harness/audit/inspection.h"

struct hooks *hooks_create(void);
void hooks_destroy(struct hooks *hooks);

/* Before the steps of each sample that has a truth. PLACE is that of frame 0. */
void hooks_watch(struct inspection *in, struct instruction *place, const struct sample *sample);

/*
 * For each step that has a row and a caller; AT is NULL if it is not selected. True if its pc is
 * wrong as an overwrite would make it: that fault then waits for hooks_conclude().
 */
bool hooks_observe(struct inspection *in, struct instruction *at, const struct stepper *stepper,
		   const struct step *step);

void hooks_conclude(struct inspection *in);
