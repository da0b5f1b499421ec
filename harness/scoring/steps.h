/* Counts the steps that an unwinder took rightly, and how its cases went. */
#pragma once

#include "harness/results/results.h"
#include "harness/subject/trial.h"

struct step_counter *step_counter_create(const struct cell *cell);
void step_counter_destroy(struct step_counter *counter);
DEFINE_AUTO(step_counter, step_counter_destroy)

/* TEST is as for faults_find(). The trial must outlive the counter. */
void step_counter_add(struct step_counter *counter, const struct trial *trial,
		      const struct setting *test);

/* Once, at the end. */
void step_counter_report(struct step_counter *counter, struct results *results);
