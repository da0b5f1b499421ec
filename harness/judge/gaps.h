/* Collects, from the checker's steps, the functions whose CFI is missing or wrong. */
#pragma once

#include "harness/judge/results.h"

struct gap_collector *gap_collector_create(const struct arch *arch, const char *recording);
void gap_collector_destroy(struct gap_collector *collector);
DEFINE_AUTO(gap_collector, gap_collector_destroy)

/* A step_observer. Samples must come in order. */
void gap_collector_observe(void *context, const struct sample *sample, const struct step *step);

void gap_collector_report(const struct gap_collector *collector, struct results *results);

/* The registers that the step's row itself gets wrong: with a wrong CFA, only sp is named. */
struct regset step_faulty_regs(const struct sample *sample, const struct step *step);
