/* From a judged trial to its faults: the step where each starts, or the fault that it follows from.
 */
#pragma once

#include "harness/run/gate.h"

/*
 * Replaces FAULTS, an array of struct fault, with the trial's, by frame. TEST is the case whose
 * inputs the trial sums up, or NULL if it is one answer that was judged frame by frame.
 */
void faults_find(GArray *faults, const struct trial *trial, const struct setting *test,
		 const struct gate *gate);

/* The features that the layout gives to the step that finds FRAME. */
struct features layout_features(const struct trial *trial, size_t frame);

/* Those of the step as a whole, where its rules for REGS are followed. */
struct features frame_features(const struct step_facts *facts, const struct checker *checker,
			       struct regset regs);
