/* Names the requirements of shapes.def: what a step's file and process ask of an unwinder. */
#pragma once

#include "harness/checker/requirements.h"
#include "harness/checker/step.h"

/* Those that every step of the sample has. */
void add_sample_shapes(struct features *features, const struct checker *checker,
		       const struct sample *sample);

/* STEP has a row, or crosses a signal frame. */
void add_step_shapes(struct features *features, const struct stepper *stepper,
		     const struct step *step);
