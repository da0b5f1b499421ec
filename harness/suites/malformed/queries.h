/* Checks the `query` lines of an adapter's description against arch/. */
#pragma once

#include "harness/suites/malformed/experiment.h"

/* The perf mask that the unwinder asks for, or 0. */
uint64_t declared_perf_mask(const struct description *description, const struct arch *arch);

/* Each query about ARCH is one input. The note lists those that are wrong. */
void queries_judge(const struct description *description, const struct arch *arch,
		   struct outcome *outcome);
