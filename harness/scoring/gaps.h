/* Collects, from the checker's steps, the functions whose CFI is missing or wrong. */
#pragma once

#include "harness/results/results.h"

struct gap_collector *gap_collector_create(const struct arch *arch, const char *recording);
void gap_collector_destroy(struct gap_collector *collector);
DEFINE_AUTO(gap_collector, gap_collector_destroy)

/* A step_observer. Samples must come in order. */
void gap_collector_observe(void *collector, const struct stepper *stepper, const struct step *step);

void gap_collector_report(const struct gap_collector *collector, struct results *results);
