/* Indirect transfers that are no return: tail calls, longjmp, landing pads and context switches. */
#pragma once

#include "generators/recorder/truth/shadow.h"

void switches_follow(struct shadow *shadow, const struct block *from, struct site *to, uint64_t sp);

/* At a return by an instruction that swaps_stacks. False if it is a plain return this time. */
bool switches_follow_swap(struct shadow *shadow, const struct block *from, struct site *to,
			  uint64_t sp);

/* After a system call that has loaded another context, which goes on at TO. */
void switches_follow_kernel(struct shadow *shadow, struct site *to, uint64_t sp);
