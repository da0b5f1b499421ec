/* Findings that differ only in setting and register, and so share a line of a report. */
#pragma once

#include "harness/results/results.h"

struct finding_group {
	GPtrArray *findings, *settings;
	struct regset regs;
	uint64_t most, most_qemu_sigreturn; /* samples, of any one of the findings */
};

/* In the order of each group's first finding. */
GPtrArray *finding_groups(const struct results *results);
