/*
 * Neighbouring samples share their outer frames, and so most of their steps. This remembers what
 * was concluded from a step, for as long as everything that the step read stays the same.
 */
#pragma once

#include "harness/checker/features.h"

struct remembered {
	const struct true_frame *frame; /* the step's own; NULL if nothing is remembered */
	bool is_deep;
	struct segment read; /* the part of the stack that its rules read */
	/* The conclusions: the ways to its frame and to the caller, and the observer's note. */
	const struct way *before, *after;
	const void *note;
};

struct recall {
	const struct sample *sample; /* the latest */
	struct checker checker;
	GArray *steps; /* struct remembered, from the outermost frame in */
};

void recall_deinit(struct recall *recall);

/* Turns to SAMPLE. The earlier ones must stay alive. With AFRESH, all is forgotten. */
void recall_turn_to(struct recall *recall, const struct checker *checker,
		    const struct sample *sample, bool afresh);

/* What is remembered of the step from FRAME, if it would come out the same now; or NULL. */
const struct remembered *recall_step(struct recall *recall, size_t frame);

/* A place for conclusions from STEP; or NULL, if it depends on the frames further in. */
struct remembered *recall_keep(struct recall *recall, const struct step *step);
