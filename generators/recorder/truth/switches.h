/* Indirect transfers that are no return: tail calls, longjmp, landing pads and context switches. */
#pragma once

#include "generators/recorder/truth/shadow.h"

/* For shadow_context.suspended. */
GTree *switches_table_create(void);

void switches_follow(struct shadow *shadow, const struct insn *transfer, const struct site *to,
		     uint64_t sp);

/* After a system call that has loaded another context, which goes on at TO. */
void switches_follow_kernel(struct shadow *shadow, const struct site *to, uint64_t sp);
