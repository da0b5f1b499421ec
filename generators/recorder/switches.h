/* Indirect transfers that are no return: tail calls, longjmp, landing pads and context switches. */
#pragma once

#include "generators/recorder/shadow.h"

/* For shadow_context.suspended. */
GTree *switches_table_create(void);

void switches_follow(struct shadow *shadow, const struct insn *transfer, const struct site *to,
		     uint64_t sp);
